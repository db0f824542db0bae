# SPDX-License-Identifier: MIT
# Each NAME.c is a libFuzzer target. inputs/NAME holds its seeds, and each input that found a bug.
# The reference models are further seeds of tflite.
fuzz_targets = {
  'attributes': [],
  'board': declare_dependency(sources: '../../sim/board.c', dependencies: cc.find_library('fdt')),
  'descriptor': [],
  'graph': declare_dependency(sources: 'exercise.c'),
  'heads': [],
  'labels': [],
  'messages': [],
  'npy': [],
  'npz': [],
  'onnx': declare_dependency(sources: 'exercise.c'),
  'picture': [],
  'plan': stub_engine,
  'stored': [],
  'tflite': declare_dependency(sources: 'exercise.c'),
}

fuzz_support = static_library('fuzz-support', 'fuzz.c', dependencies: npu_internal_dep)

foreach name, needs : fuzz_targets
  fuzzer = executable('fuzz-' + name, name + '.c', get_option('libfuzzer') ? [] : 'replay.c',
                      link_args: get_option('libfuzzer') ? '-fsanitize=fuzzer' : [],
                      link_with: fuzz_support, dependencies: [cli_dep, needs])
  if not get_option('libfuzzer')
    seeds = [meson.current_source_dir() / 'inputs' / name, name == 'tflite' ? reference_models : []]
    test('replay ' + name, fuzzer, args: seeds, suite: 'fuzz')
  endif
endforeach
