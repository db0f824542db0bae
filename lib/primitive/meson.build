# SPDX-License-Identifier: MIT
vectorised_sources += files(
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
  'staging.c',
  'task.c',
  'try.c',
  'weight_gradient.c',
  'winners.c',
)
vectorised_sources += protoc_c.process('dnn.proto')
library_deps += dependency('jansson')
