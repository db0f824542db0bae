# SPDX-License-Identifier: MIT
vectorised_sources += files(
  'as_convolution.c',
  'as_product.c',
  'attr.c',
  'case.c',
  'case_check.c',
  'choose.c',
  'context.c',
  'contraction.c',
  'conv.c',
  'desc_text.c',
  'descriptors.c',
  'problem.c',
  'stages.c',
  'staging.c',
  'task.c',
  'try.c',
  'weight_gradient.c',
  'winners.c',
)
vectorised_sources += protoc_c.process('dnn.proto')
library_deps += dependency('jansson')
