# SPDX-License-Identifier: MIT
library_sources += files(
  'array_input.c',
  'input.c',
  'input_order.c',
  'picture_axes.c',
  'picture_format.c',
  'picture_input.c',
  'picture_options.c',
  'pixel_range.c',
)
