# SPDX-License-Identifier: MIT
foreach name : ['batches', 'fits', 'heads']
  test(name, debian_python, args: files('test_' + name + '.py'), env: tool_environment,
       depends: [npu_cli, make_model], suite: 'vision', timeout: 600)
endforeach
