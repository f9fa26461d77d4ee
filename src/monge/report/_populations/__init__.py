"""The populations of a study of cells: their tables, their words and their part of the page."""

from monge.report._populations.page import page_data
from monge.report._populations.tables import write
from monge.report._populations.words import sentences, summary

__all__ = ["page_data", "sentences", "summary", "write"]
