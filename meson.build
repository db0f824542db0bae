# SPDX-License-Identifier: MIT
project('libnpu',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'cpp_std=gnu++17', 'warning_level=2', 'optimization=2',
                    'debug=true', 'libdir=lib', 'pkgconfig.relocatable=true'])

for_wheel = get_option('wheel')
if for_wheel
  missing = run_command('python/missing-packages', get_option('sim_engines'), check: true).stdout()
  if missing != ''
    error('libnpu needs packages that are missing. Install them with: sudo apt-get install' + missing)
  endif
endif

add_languages('c', native: false)
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', language: 'c')
cc = meson.get_compiler('c')

# Includes read "graph/graph.h", "hw/spec/npu_regs.h", "uapi/npu_accel.h" or <npu/npu.h>.
includes = include_directories('.', 'lib', 'lib/include')

# The Python package holds its own library, simulator and tool.
library_dir = get_option('libdir')
tool_dir = get_option('bindir')
if for_wheel
  site_dir = import('python').find_installation(pure: false).get_install_dir()
  package_dir = site_dir / 'libnpu'
  library_dir = package_dir / 'lib'
  tool_dir = package_dir / 'bin'
endif

subdir('hw/rtl')
sim_targets = []
if get_option('sim_engines').length() > 0
  subdir('sim')
endif
if sim_targets.length() > 0 and not for_wheel
  subdir('tests/kselftest')
endif
subdir('lib')
subdir('python')
if for_wheel
  subdir_done()
endif
subdir('demo')
subdir('Documentation/examples')
subdir('Documentation/man')

subdir('tests')
