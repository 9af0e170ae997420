"""These modules move whole stores: from an earlier release, a backup or a studio's folder."""
