"""Pages share this layout, and these styles and charts."""
