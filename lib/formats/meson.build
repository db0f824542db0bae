# SPDX-License-Identifier: MIT
library_sources += files(
  'bmp.c',
  'jpeg.c',
  'npy.c',
  'npz.c',
  'orientation.c',
  'picture.c',
  'png.c',
  'webp.c',
)
vectorised_sources += files('scale.c')
library_deps += [dependency('libexif'), dependency('libjpeg'), dependency('libpng'),
                 dependency('libwebp'), dependency('libwebpdemux'), dependency('stb')]
library_deps += dependency('libzip')
