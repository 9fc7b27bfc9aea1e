"""What an observation can be expected to show."""

from ._detection import DetectionChance, detection_chance

__all__ = ["DetectionChance", "detection_chance"]
