"""SAM 2.1 as a source: which object is the target. Its answers come late."""
