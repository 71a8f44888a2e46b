"""File formats. Each turns bytes or text into a header and rows, and knows no column's meaning."""
