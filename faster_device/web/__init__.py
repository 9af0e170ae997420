"""The layout, styles and charts that pages share."""
