# SPDX-License-Identifier: MIT
test('npu quantize', debian_python,
  args: [files('test_quantize.py'), npu_cli, fashion, sim_targets.length() > 0 ? 'sim' : 'cpu'],
  depends: sim_targets, suite: 'quantize', timeout: 600)
foreach name : ['samples', 'verdict', 'methods', 'forms', 'eval']
  test('npu quantize ' + name, debian_python, args: files('test_' + name + '.py'),
       env: tool_environment, depends: npu_cli, suite: 'quantize', timeout: 600)
endforeach

test('quantiser API', executable('test-quantizer', 'test_quantizer.c', 'graphs.c',
                                 dependencies: runtime_support),
     env: {'NPU_DEVICE': 'cpu'}, suite: 'quantize')
test('quantiser gradients', executable('test-gradient', 'test_gradient.c', 'graphs.c',
                                       dependencies: runtime_support),
     suite: 'quantize')
# The sanitizers bring their own allocator.
if get_option('b_sanitize') == 'none'
  test('quantiser allocation', executable('test-allocation', 'test_allocation.c', 'graphs.c',
                                          dependencies: [runtime_support, failing_allocator]),
       suite: 'quantize')
endif
