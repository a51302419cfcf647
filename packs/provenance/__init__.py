"""The chain from a score, rendering, pack or item back to who said it, with every link checked again."""
