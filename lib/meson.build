# SPDX-License-Identifier: MIT
# Each folder adds to these.
library_sources = []
vectorised_sources = [] # their loops run over a tensor's elements
library_parts = []
library_deps = []
# Without contraction, Arm and x86 hosts make the same plans, scales and results.
library_args = ['-fno-semantic-interposition', '-ffp-contract=off']

vectorised_options = get_option('optimization') == '2' ? ['optimization=3'] : []
protoc_c = generator(find_program('protoc-c', native: true),
                     output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
                     arguments: ['--c_out=@BUILD_DIR@', '-I@CURRENT_SOURCE_DIR@', '@INPUT@'])

foreach folder : ['base', 'formats', 'graph', 'import', 'cpu', 'compiler', 'device', 'runtime',
                  'inspect', 'inputs', 'vision', 'quantize', 'tensor', 'primitive']
  subdir(folder)
endforeach

# The first two flags let loops vectorise. protoc-c writes asserts, and the library never aborts.
library_parts += static_library('npu-vectorised', vectorised_sources,
                                c_args: library_args + ['-fno-math-errno', '-fno-trapping-math',
                                                        '-DNDEBUG'],
                                override_options: vectorised_options,
                                include_directories: includes, dependencies: library_deps, pic: true)

# Tests and the delegate reach the internals through this; everything else links libnpu.so.
npu_internal = static_library('npu-internal', library_sources, link_whole: library_parts,
                              c_args: library_args, include_directories: includes,
                              dependencies: library_deps, pic: true)
npu_internal_dep = declare_dependency(link_with: [npu_internal, simulator_folder['tests']],
                                      include_directories: includes, dependencies: library_deps)
npu_embedded_dep = declare_dependency(link_with: [npu_internal, simulator_folder['installed']],
                                      include_directories: includes, dependencies: library_deps)

symbol_map = files('libnpu.map')
# A wheel cannot hold the links of a library with a version.
versioned = for_wheel ? {} : {'version': meson.project_version(), 'soversion': 0}
libnpu = shared_library('npu', link_whole: [npu_internal, simulator_folder['installed']],
                        dependencies: library_deps,
                        link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libnpu.map',
                        link_depends: symbol_map, kwargs: versioned,
                        install: true, install_dir: library_dir)
run_command(link_to_simulator, meson.current_build_dir() / 'npu', check: true)
libnpu_dep = declare_dependency(link_with: libnpu,
                                include_directories: include_directories('include'))
subdir('cli')
if for_wheel
  subdir_done()
endif

install_subdir('include/npu', install_dir: get_option('includedir'))
import('pkgconfig').generate(name: 'npu', libraries: ['-L${libdir}', '-lnpu'],
                             description: 'Runs neural networks on an FPGA engine or the CPU',
                             install_dir: get_option('libdir') / 'pkgconfig')

subdir('delegate')
subdir('packaging')
