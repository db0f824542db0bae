# SPDX-License-Identifier: MIT
vectorised_sources += files(
  'conv_setup.c',
  'convolution.c',
  'cpu.c',
  'depthwise.c',
  'kernel.c',
  'pack.c',
  'reals.c',
  'slices.c',
  'wide.c',
)

# These are built once for each instruction set, and chosen at run time.
simd_args = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  simd_args += {
    'avx2': ['-DNPU_SIMD_AVX2', '-mavx2', '-mfma'],
    'avx512': ['-DNPU_SIMD_AVX512', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni',
               '-mfma'],
  }
elif host_machine.cpu_family() == 'aarch64'
  simd_args += {'neon': ['-DNPU_SIMD_NEON', '-fno-schedule-insns']}
elif cc.get_define('__ARM_PCS_VFP') != ''
  # 32-bit NEON takes the tiniest floats for zero, so GCC uses it only for "unsafe" arithmetic. The
  # liberties that come with that are taken back.
  simd_args += {'neon': ['-DNPU_SIMD_NEON', '-fno-schedule-insns', '-march=armv7-a+simd',
                         '-funsafe-math-optimizations', '-fno-associative-math',
                         '-fno-reciprocal-math', '-fsigned-zeros']}
endif
foreach name, args : simd_args
  library_parts += static_library('npu-' + name, 'simd.c', 'simd_depthwise.c', 'simd_gradient.c',
                                  'simd_reals.c',
                                  name == 'neon' ? 'neon_products.c' : 'simd_products.c',
                                  c_args: args + ['-ffp-contract=fast', '-flax-vector-conversions'],
                                  override_options: vectorised_options,
                                  include_directories: includes, pic: true)
endforeach
