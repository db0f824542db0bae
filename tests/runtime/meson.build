# SPDX-License-Identifier: MIT
runtime_cmocka = dependency('cmocka', required: false, disabler: true)
runtime_devices = ['cpu'] + (sim_targets.length() > 0 ? ['sim'] : [])
runtime_test_args = ['-Wno-unused-parameter',
                     '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())]
stub_engine = declare_dependency(sources: files('stub_engine.c'),
                                 compile_args: '-Wno-unused-parameter')
failing_allocator = declare_dependency(sources: files('failing_allocator.c'))
runtime_support = declare_dependency(
  link_with: static_library('runtime-support', 'support.c', include_directories: includes,
                            dependencies: runtime_cmocka),
  dependencies: [runtime_cmocka, cli_dep],
  compile_args: runtime_test_args)

runtime_tests = {'check': [], 'device': stub_engine, 'fence': [], 'model': [], 'request': [],
                 'storage': []}
# The sanitizers bring their own allocator, and cannot start threads after a fork.
if get_option('b_sanitize') == 'none'
  runtime_tests += {'allocation': failing_allocator, 'process': []}
endif
threaded_tests = []

foreach name, needs : runtime_tests
  program = executable('test-' + name, 'test_' + name + '.c',
                       dependencies: [runtime_support, needs])
  threaded = name in ['fence', 'storage']
  threaded_tests += threaded ? [program] : []
  foreach device : runtime_devices
    test('@0@ on @1@'.format(name, device), program, env: {'NPU_DEVICE': device},
         depends: device == 'sim' ? sim_targets : [], timeout: 300,
         suite: ['runtime'] + (threaded ? ['threads'] : []))
  endforeach
  # The real driver, with real dma-bufs. The suite's name is that of all tests in the guest.
  if name in ['device', 'fence', 'process', 'request'] and 'sim' in runtime_devices
    test(name + ' on the driver', npu_guest, args: ['--', program],
         env: {'NPU_DEVICE': '/dev/accel/accel0'}, depends: sim_targets,
         suite: 'kselftest', timeout: 1800, is_parallel: false)
  endif
  if name == 'device' and 'sim' in runtime_devices
    # The first render node is vgem's, which the search has to pass over.
    test('device on a render node', npu_guest, args: ['--render-node', '--', program],
         env: {'NPU_DEVICE': '/dev/dri/renderD129'}, depends: sim_targets,
         suite: 'kselftest', timeout: 1800, is_parallel: false)
  endif
endforeach

if runtime_cmocka.found()
  alias_target('runtime-threads', threaded_tests, sim_targets)
endif

make_model = executable('make-model', 'make_model.c', dependencies: runtime_support)
tool_environment = {'NPU_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'}
if get_option('b_coverage') or get_option('b_sanitize') != 'none'
  tool_environment += {'NPU_INSTRUMENTED': '1'}
endif

foreach name : ['inputs', 'tool', 'writing'] + ('sim' in runtime_devices ? ['engine'] : [])
  test(name, debian_python, args: files('test_' + name + '.py'), env: tool_environment,
       depends: [npu_cli, libnpu, make_model, examples, conformance,
                 name in ['engine', 'writing'] ? sim_targets : []],
       suite: 'runtime', timeout: 600)
endforeach

# Models from outside the project, if they lie beside it. `make corpus` simulates all of them.
outside = meson.project_source_root() / '../shared'
if import('fs').is_dir(outside / 'corpus')
  all_models = [outside / 'corpus', outside / 'converted']
  corpus_runs = {'corpus on cpu': ['-d', 'cpu', all_models]}
  if 'sim' in runtime_devices
    corpus_runs += {
      'small models on sim': ['--stored', '--cases=case0', '--max-cycles=1000000', all_models],
      'MobileNetV2 on sim': ['--cases=case0', outside / 'corpus/models/mobilenet_v2_224_u8'],
    }
  endif
  foreach name, arguments : corpus_runs
    test(name, debian_python, args: [files('corpus.py'), arguments], env: tool_environment,
         depends: [npu_cli, sim_targets], suite: 'corpus', timeout: 900)
  endforeach
endif
