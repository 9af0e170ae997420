"""These modules write and read the signed lines that carry records, by network or by stick."""
