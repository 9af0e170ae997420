"""This package invents a mill's sound, and fakes each part of the box beneath its library."""
