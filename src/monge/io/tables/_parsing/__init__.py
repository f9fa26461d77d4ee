"""From delimited text or a workbook to rows of cells, whatever the table is about."""
