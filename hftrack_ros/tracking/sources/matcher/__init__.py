"""The papers' network as a source: where something like the templates is in this frame."""
