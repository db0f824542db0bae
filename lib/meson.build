# SPDX-License-Identifier: MIT
subdir('graph')
subdir('compiler')
subdir('runtime')
subdir('quantize')
subdir('primitive')

# Without contraction, Arm and x86 hosts make the same plans and scales.
library_args = ['-fno-semantic-interposition', '-ffp-contract=off']
library_sources = [compiler_sources, runtime_sources, quantize_sources]
library_deps = [graph_deps, runtime_deps, primitive_deps]

# Tests and the tool reach the internals through this; everything else links libnpu.so.
npu_internal = static_library('npu-internal', library_sources, link_whole: primitive_library,
                              c_args: runtime_args + library_args,
                              include_directories: includes, dependencies: library_deps, pic: true)
npu_internal_dep = declare_dependency(link_with: npu_internal, include_directories: includes,
                                      dependencies: library_deps)

symbol_map = files('libnpu.map')
libnpu = shared_library('npu', link_whole: npu_internal, dependencies: library_deps,
                        link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libnpu.map',
                        link_depends: symbol_map, version: meson.project_version(), soversion: 0,
                        install: true)
libnpu_dep = declare_dependency(link_with: libnpu,
                                include_directories: include_directories('include'))
install_subdir('include/npu', install_dir: get_option('includedir'))
import('pkgconfig').generate(name: 'npu', libraries: ['-L${libdir}', '-lnpu'],
                             description: 'Runs neural networks on an FPGA engine or the CPU',
                             install_dir: get_option('libdir') / 'pkgconfig')

subdir('cli')
subdir('delegate')
subdir('packaging')
