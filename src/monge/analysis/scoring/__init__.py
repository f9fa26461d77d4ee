"""How well a view's vectors predict the target, on clouds that the learner has not seen."""
