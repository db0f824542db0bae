# SPDX-License-Identifier: MIT
primitive_files = files(
  'attr.c', 'choose.c', 'context.c', 'conv.c', 'copy.c', 'desc_text.c', 'descriptors.c',
  'detection.c', 'elementwise.c', 'files.c', 'formats.c', 'heap.c', 'index.c', 'layout.c',
  'message.c', 'pass.c', 'plan.c', 'problem.c', 'reorder.c', 'slice.c', 'task.c', 'tensor.c',
  'winners.c', 'winograd.c',
)

protoc_c = generator(find_program('protoc-c', native: true),
                     output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
                     arguments: ['--c_out=@BUILD_DIR@', '-I@CURRENT_SOURCE_DIR@', '@INPUT@'])

primitive_deps = [dependency('jansson'), dependency('libprotobuf-c')]
# Built like the graph's kernels, so that the element loops vectorise.
primitive_library = static_library('npu-primitive', primitive_files,
                                   protoc_c.process('dnn.proto', 'singa.proto'),
                                   c_args: graph_args + ['-DNDEBUG'], # protoc-c writes asserts
                                   override_options: graph_options,
                                   include_directories: includes,
                                   dependencies: [primitive_deps, runtime_deps], pic: true)
