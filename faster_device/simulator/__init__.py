"""A mill's sound, and each part of the box faked underneath its real library."""
