"""These modules drive a SIMCom modem: its bytes, commands, dialects and uploads."""
