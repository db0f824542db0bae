# SPDX-License-Identifier: MIT
if for_wheel
  install_subdir('libnpu', install_dir: package_dir, strip_directory: true,
                 exclude_directories: '__pycache__')
  install_data('_npu_tool.py', install_dir: site_dir)
else
  # With this folder in PYTHONPATH, the package works on the library of this build.
  run_command('link-package', meson.current_build_dir(), check: true)
endif
