"""The SIM868: its bytes, its command channel and the steps of an upload."""
