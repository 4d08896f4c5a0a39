"""From images and events to boxes and states."""
