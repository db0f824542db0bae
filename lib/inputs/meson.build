# SPDX-License-Identifier: MIT
library_sources += files(
  'array_input.c',
  'input.c',
  'picture_axes.c',
  'picture_format.c',
  'picture_input.c',
  'pixel_range.c',
)
