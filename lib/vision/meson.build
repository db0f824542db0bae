# SPDX-License-Identifier: MIT
library_sources += files(
  'detections.c',
  'draw.c',
  'head.c',
  'mask.c',
  'picture_file.c',
)
