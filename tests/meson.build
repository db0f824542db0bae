# SPDX-License-Identifier: MIT
# The one that has Debian's NumPy, whatever comes first in PATH.
debian_python = find_program('/usr/bin/python3', 'python3')
cmocka = dependency('cmocka', required: false, disabler: true)
reference_models = meson.current_source_dir() / 'reference/models'

test_folders = ['support', 'base', 'conformance', 'graph', 'reference', 'import', 'onnx', 'cpu',
                'random', 'compiler', 'runtime', 'device', 'cli', 'inputs', 'inspect', 'vision',
                'python', 'quantize', 'tensor', 'primitive', 'fuzz', 'cycles', 'bench', 'boards',
                'manual']
foreach folder : test_folders
  subdir(folder)
endforeach
if get_option('sim_engines').length() > 0
  subdir('sim')
  subdir('qemu')
endif
subdir('missing')
