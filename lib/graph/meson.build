# SPDX-License-Identifier: MIT
# The graph, with the importer above it and the CPU back end below.
graph_files = files(
  'android.c', 'arena.c', 'attributes.c', 'boxes.c', 'control.c', 'curve.c', 'definition.c',
  'diag.c', 'elements.c', 'emit.c', 'fixed.c', 'graph.c', 'infer.c', 'operand.c', 'prepare.c',
  'quant.c', 'rewrite.c', 'serialize.c', 'signature.c', 'sweep.c', 'tables.c', 'totals.c',
  'validate.c', 'view.c',
  'ops/binary.c', 'ops/convert.c', 'ops/convolution.c', 'ops/convolution_kernel.c', 'ops/custom.c',
  'ops/detection.c', 'ops/hash.c', 'ops/join.c', 'ops/lookup.c', 'ops/lstm.c', 'ops/lstm_integer.c',
  'ops/normalize.c', 'ops/pool.c', 'ops/rank.c', 'ops/recurrent.c', 'ops/reduce.c', 'ops/resize.c',
  'ops/select.c', 'ops/shape.c', 'ops/shuffle.c', 'ops/slice.c', 'ops/softmax.c', 'ops/unary.c',
  'ops/unary_integer.c',
  '../import/flatbuffer.c', '../import/foreign.c', '../import/lists.c', '../import/operation.c',
  '../import/operators.c', '../import/sparse.c', '../import/subgraph.c', '../import/tensor.c',
  '../import/tflite.c', '../import/variables.c',
  '../cpu/convolution.c', '../cpu/cpu.c', '../cpu/kernel.c', '../cpu/pack.c', '../cpu/plan.c',
  '../cpu/wide.c',
)

graph_libraries = [cc.find_library('m'), cc.find_library('farmhash')]

# Fused multiply-adds would round differently on Arm and x86. The other flags let loops vectorise.
graph_args = ['-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math',
              '-fno-semantic-interposition']
graph_options = get_option('optimization') == '2' ? ['optimization=3'] : []

simd_args = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  simd_args += {
    'avx2': ['-DNPU_SIMD_AVX2', '-mavx2', '-mfma'],
    'avx512': ['-DNPU_SIMD_AVX512', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni',
               '-mfma'],
  }
endif
simd_libraries = []
foreach name, args : simd_args
  simd_libraries += static_library('npu-' + name, '../cpu/simd.c',
                                   c_args: args + ['-ffp-contract=fast'],
                                   override_options: graph_options, include_directories: includes,
                                   pic: true)
endforeach

graph_library = static_library('npu-graph', graph_files, c_args: graph_args,
                               override_options: graph_options, include_directories: includes,
                               link_whole: simd_libraries, dependencies: graph_libraries, pic: true)
graph_deps = [declare_dependency(link_with: graph_library, dependencies: graph_libraries)]
