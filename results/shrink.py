#!/usr/bin/env python3
"""Compresses the pictures in this folder without loss. stiffstep writes them for speed."""

from pathlib import Path

from PIL import Image

for path in Path(__file__).parent.rglob("*.png"):
    Image.open(path).convert("RGB").save(path, optimize=True)
