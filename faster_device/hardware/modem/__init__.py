"""A SIMCom modem: its bytes, its command channel, its dialects and the steps of an upload."""
