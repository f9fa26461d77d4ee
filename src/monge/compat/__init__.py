"""Stand-ins for other libraries. `from monge.compat import ot` replaces `import ot`."""

from monge.compat import ot

__all__ = ["ot"]
