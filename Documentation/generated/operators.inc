.. Generated from the definitions in lib/graph by "make operators".

.. list-table:: Operations
   :header-rows: 1

   * - Name
     - Data
   * - ABS
     - float, 8-bit, 16-bit, integer
   * - ADD
     - float, 8-bit, 16-bit, integer
   * - ADD_N
     - float, (8-bit), (16-bit), integer
   * - ARG_MAX
     - float, 8-bit, 16-bit, integer, bool
   * - ARG_MIN
     - float, 8-bit, 16-bit, integer, bool
   * - ASSIGN_VARIABLE
     - float, 8-bit, 16-bit, integer, bool
   * - ATAN2
     - float, 8-bit, 16-bit, integer
   * - AVERAGE_POOL_2D
     - float, 8-bit, 16-bit
   * - BATCH_MATMUL
     - float, 8-bit, 16-bit
   * - BATCH_TO_SPACE_ND
     - float, 8-bit, 16-bit, integer, bool
   * - BROADCAST_ARGS
     - integer
   * - BROADCAST_TO
     - float, 8-bit, 16-bit, integer, bool
   * - CALL_ONCE
     - float, 8-bit, 16-bit, integer, bool
   * - CAST
     - float, 8-bit, 16-bit, integer, bool
   * - CEIL
     - float, 8-bit, 16-bit
   * - CHANNEL_SHUFFLE
     - float, 8-bit, 16-bit, integer, bool
   * - CONCATENATION
     - float, 8-bit, 16-bit, integer, bool
   * - CONV_2D
     - float, 8-bit, 16-bit
   * - CONV_3D
     - float, 8-bit, 16-bit
   * - COS
     - float, 8-bit, 16-bit
   * - CUMSUM
     - float, (8-bit), (16-bit), integer
   * - DEPTHWISE_CONV_2D
     - float, 8-bit, 16-bit
   * - DEPTH_TO_SPACE
     - float, 8-bit, 16-bit, integer, bool
   * - DEQUANTIZE
     - 8-bit, 16-bit
   * - DETECTION_POSTPROCESS
     - float, (8-bit), (16-bit)
   * - DIV
     - float, 8-bit, 16-bit, integer
   * - DYNAMIC_UPDATE_SLICE
     - float, 8-bit, 16-bit, integer, bool
   * - ELU
     - float, 8-bit, 16-bit
   * - EMBEDDING_LOOKUP
     - float, 8-bit, 16-bit, integer, bool
   * - EQUAL
     - float, 8-bit, 16-bit, integer, bool
   * - EXP
     - float, 8-bit, 16-bit
   * - EXPAND_DIMS
     - float, 8-bit, 16-bit, integer, bool
   * - FAKE_QUANT
     - float, (8-bit), (16-bit)
   * - FILL
     - float, 8-bit, 16-bit, integer, bool
   * - FLOOR
     - float, 8-bit, 16-bit
   * - FLOOR_DIV
     - float, 8-bit, 16-bit, integer
   * - FLOOR_MOD
     - float, 8-bit, 16-bit, integer
   * - FULLY_CONNECTED
     - float, 8-bit, 16-bit
   * - GATHER
     - float, 8-bit, 16-bit, integer, bool
   * - GATHER_ND
     - float, 8-bit, 16-bit, integer, bool
   * - GELU
     - float, 8-bit, 16-bit
   * - GREATER
     - float, 8-bit, 16-bit, integer, bool
   * - GREATER_EQUAL
     - float, 8-bit, 16-bit, integer, bool
   * - HARD_SWISH
     - float, 8-bit, 16-bit
   * - HASHTABLE_LOOKUP
     - float, 8-bit, 16-bit, integer, bool
   * - IF
     - float, 8-bit, 16-bit, integer, bool
   * - L2_NORMALIZATION
     - float, 8-bit, (16-bit)
   * - L2_POOL_2D
     - float, (8-bit), (16-bit)
   * - LEAKY_RELU
     - float, 8-bit, 16-bit
   * - LESS
     - float, 8-bit, 16-bit, integer, bool
   * - LESS_EQUAL
     - float, 8-bit, 16-bit, integer, bool
   * - LOCAL_RESPONSE_NORMALIZATION
     - float, (8-bit), (16-bit)
   * - LOG
     - float, 8-bit, 16-bit
   * - LOGICAL_AND
     - bool
   * - LOGICAL_NOT
     - bool
   * - LOGICAL_OR
     - bool
   * - LOGISTIC
     - float, 8-bit, 16-bit
   * - LOG_SOFTMAX
     - float, 8-bit, (16-bit)
   * - LSH_PROJECTION
     - float, (8-bit), (16-bit)
   * - LSTM
     - float, 8-bit, (16-bit)
   * - MAXIMUM
     - float, 8-bit, 16-bit, integer
   * - MAX_POOL_2D
     - float, 8-bit, 16-bit
   * - MEAN
     - float, 8-bit, 16-bit, integer
   * - MINIMUM
     - float, 8-bit, 16-bit, integer
   * - MIRROR_PAD
     - float, 8-bit, 16-bit, integer, bool
   * - MUL
     - float, 8-bit, 16-bit, integer
   * - NEG
     - float, 8-bit, 16-bit, integer
   * - NOT_EQUAL
     - float, 8-bit, 16-bit, integer, bool
   * - OEM_OPERATION
     - float, 8-bit, 16-bit, integer, bool
   * - ONE_HOT
     - float, 8-bit, 16-bit, integer, bool
   * - PACK
     - float, 8-bit, 16-bit, integer, bool
   * - PAD
     - float, 8-bit, 16-bit, integer, bool
   * - POW
     - float, 8-bit, 16-bit, integer
   * - PRELU
     - float, 8-bit, 16-bit, integer
   * - QUANTIZE
     - float, 8-bit, 16-bit
   * - RANGE
     - float, (8-bit), (16-bit), integer
   * - RANK
     - float, 8-bit, 16-bit, integer, bool
   * - READ_VARIABLE
     - float, 8-bit, 16-bit, integer, bool
   * - REDUCE_ALL
     - bool
   * - REDUCE_ANY
     - bool
   * - REDUCE_MAX
     - float, 8-bit, 16-bit, integer
   * - REDUCE_MIN
     - float, 8-bit, 16-bit, integer
   * - REDUCE_PROD
     - float, (8-bit), (16-bit), integer
   * - RELU
     - float, 8-bit, 16-bit
   * - RELU6
     - float, 8-bit, 16-bit
   * - RELU_0_TO_1
     - float, 8-bit, 16-bit
   * - RELU_N1_TO_1
     - float, 8-bit, 16-bit
   * - RESHAPE
     - float, 8-bit, 16-bit, integer, bool
   * - RESIZE_BILINEAR
     - float, 8-bit, 16-bit
   * - RESIZE_NEAREST_NEIGHBOR
     - float, 8-bit, 16-bit, integer, bool
   * - REVERSE_V2
     - float, 8-bit, 16-bit, integer, bool
   * - RNN
     - float, (8-bit), (16-bit)
   * - ROUND
     - float, 8-bit, 16-bit
   * - RSQRT
     - float, 8-bit, 16-bit
   * - SCATTER_ND
     - float, (8-bit), (16-bit), integer, bool
   * - SELECT
     - float, 8-bit, 16-bit, integer, bool
   * - SELECT_V2
     - float, 8-bit, 16-bit, integer, bool
   * - SHAPE
     - float, 8-bit, 16-bit, integer, bool
   * - SIGN
     - float, 8-bit, 16-bit, integer
   * - SIN
     - float, 8-bit, 16-bit
   * - SLICE
     - float, 8-bit, 16-bit, integer, bool
   * - SOFTMAX
     - float, 8-bit, 16-bit
   * - SPACE_TO_BATCH_ND
     - float, 8-bit, 16-bit, integer, bool
   * - SPACE_TO_DEPTH
     - float, 8-bit, 16-bit, integer, bool
   * - SPLIT
     - float, 8-bit, 16-bit, integer, bool
   * - SPLIT_V
     - float, 8-bit, 16-bit, integer, bool
   * - SQRT
     - float, 8-bit, 16-bit
   * - SQUARE
     - float, 8-bit, 16-bit, integer
   * - SQUARED_DIFFERENCE
     - float, 8-bit, 16-bit, integer
   * - SQUEEZE
     - float, 8-bit, 16-bit, integer, bool
   * - STRIDED_SLICE
     - float, 8-bit, 16-bit, integer, bool
   * - SUB
     - float, 8-bit, 16-bit, integer
   * - SUM
     - float, 8-bit, 16-bit, integer
   * - SVDF
     - float, (8-bit), (16-bit)
   * - TABLE
     - 8-bit
   * - TANH
     - float, 8-bit, 16-bit
   * - TILE
     - float, 8-bit, 16-bit, integer, bool
   * - TOPK_V2
     - float, 8-bit, 16-bit, integer
   * - TRANSPOSE
     - float, 8-bit, 16-bit, integer, bool
   * - TRANSPOSE_CONV
     - float, 8-bit, 16-bit
   * - UNIDIRECTIONAL_SEQUENCE_LSTM
     - float, 8-bit, (16-bit)
   * - UNPACK
     - float, 8-bit, 16-bit, integer, bool
   * - WHILE
     - float, 8-bit, 16-bit, integer, bool
   * - ZEROS_LIKE
     - float, 8-bit, 16-bit, integer, bool

.. list-table:: Inputs in the Model/Operand API
   :header-rows: 1

   * - Name
     - Inputs
   * - ABS
     - T
   * - ADD
     - T, T, activation
   * - ARGMAX
     - T, T
   * - ARGMIN
     - T, T
   * - AVERAGE_POOL_2D
     - T, x.before, x.after, y.before, y.after, x.stride, y.stride, x.size, y.size, activation [, channels_first]
   * - AVERAGE_POOL_2D
     - T, padding, x.stride, y.stride, x.size, y.size, activation [, channels_first]
   * - BATCH_MATMUL
     - T, T, transpose_a, transpose_b
   * - BATCH_TO_SPACE_ND
     - T, T [, channels_first]
   * - CAST
     - T
   * - CHANNEL_SHUFFLE
     - T, groups, axis
   * - CONCATENATION
     - T..., axis
   * - CONV_2D
     - T, T, T, x.before, x.after, y.before, y.after, x.stride, y.stride, activation [, channels_first [, x.dilation, y.dilation]]
   * - CONV_2D
     - T, T, T, padding, x.stride, y.stride, activation [, channels_first [, x.dilation, y.dilation]]
   * - GROUPED_CONV_2D
     - T, T, T, x.before, x.after, y.before, y.after, x.stride, y.stride, groups, activation, channels_first
   * - GROUPED_CONV_2D
     - T, T, T, padding, x.stride, y.stride, groups, activation, channels_first
   * - DEPTHWISE_CONV_2D
     - T, T, T, x.before, x.after, y.before, y.after, x.stride, y.stride, multiplier, activation [, channels_first [, x.dilation, y.dilation]]
   * - DEPTHWISE_CONV_2D
     - T, T, T, padding, x.stride, y.stride, multiplier, activation [, channels_first [, x.dilation, y.dilation]]
   * - DEPTH_TO_SPACE
     - T, count [, channels_first]
   * - DEQUANTIZE
     - T
   * - DIV
     - T, T, activation
   * - ELU
     - T, alpha
   * - EMBEDDING_LOOKUP
     - T, T
   * - EQUAL
     - T, T
   * - EXP
     - T
   * - EXPAND_DIMS
     - T, T
   * - FAKE_QUANT
     - T [, min, max [, count [, narrow_range]]]
   * - FILL
     - T, T
   * - FLOOR
     - T
   * - FULLY_CONNECTED
     - T, T, T, activation
   * - GATHER
     - T, axis, T
   * - GREATER
     - T, T
   * - GREATER_EQUAL
     - T, T
   * - HARD_SWISH
     - T
   * - HASHTABLE_LOOKUP
     - T, T, T
   * - L2_NORMALIZATION
     - T [, axis]
   * - L2_POOL_2D
     - T, x.before, x.after, y.before, y.after, x.stride, y.stride, x.size, y.size, activation [, channels_first]
   * - L2_POOL_2D
     - T, padding, x.stride, y.stride, x.size, y.size, activation [, channels_first]
   * - LESS
     - T, T
   * - LESS_EQUAL
     - T, T
   * - LOCAL_RESPONSE_NORMALIZATION
     - T, count, bias, alpha, beta [, axis]
   * - LOG
     - T
   * - LOGICAL_AND
     - T, T
   * - LOGICAL_NOT
     - T
   * - LOGICAL_OR
     - T, T
   * - LOGISTIC
     - T
   * - LOG_SOFTMAX
     - T, beta, axis
   * - LSH_PROJECTION
     - T, T, T, sparse
   * - LSTM
     - T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, activation, cell_clip, projection_clip [, T, T, T, T]
   * - MAXIMUM
     - T, T
   * - MAX_POOL_2D
     - T, x.before, x.after, y.before, y.after, x.stride, y.stride, x.size, y.size, activation [, channels_first]
   * - MAX_POOL_2D
     - T, padding, x.stride, y.stride, x.size, y.size, activation [, channels_first]
   * - MEAN
     - T, T, keep_dims
   * - MINIMUM
     - T, T
   * - MIRROR_PAD
     - T, T, symmetric
   * - MUL
     - T, T, activation
   * - NEG
     - T
   * - NOT_EQUAL
     - T, T
   * - OEM_OPERATION
     - T...
   * - PACK
     - axis, T...
   * - PAD
     - T, T
   * - PAD_V2
     - T, T, T
   * - POW
     - T, T
   * - PRELU
     - T, T
   * - QUANTIZE
     - T
   * - RANK
     - T
   * - REDUCE_ALL
     - T, T, keep_dims
   * - REDUCE_ANY
     - T, T, keep_dims
   * - REDUCE_MAX
     - T, T, keep_dims
   * - REDUCE_MIN
     - T, T, keep_dims
   * - REDUCE_PROD
     - T, T, keep_dims
   * - RELU
     - T
   * - RELU6
     - T
   * - RELU1
     - T
   * - RESHAPE
     - T, T
   * - RESIZE_BILINEAR
     - T, x.size, y.size [, channels_first [, align_corners [, half_pixel_centers]]]
   * - RESIZE_BILINEAR
     - T, x.scale, y.scale [, channels_first [, align_corners [, half_pixel_centers]]]
   * - RESIZE_NEAREST_NEIGHBOR
     - T, x.size, y.size [, channels_first [, align_corners [, half_pixel_centers]]]
   * - RESIZE_NEAREST_NEIGHBOR
     - T, x.scale, y.scale [, channels_first [, align_corners [, half_pixel_centers]]]
   * - REVERSE
     - T, T
   * - RNN
     - T, T, T, T, T, activation
   * - RSQRT
     - T
   * - SELECT
     - T, T, T
   * - SIN
     - T
   * - SLICE
     - T, T, T
   * - SOFTMAX
     - T, beta [, axis]
   * - SPACE_TO_BATCH_ND
     - T, T, T [, channels_first]
   * - SPACE_TO_DEPTH
     - T, count [, channels_first]
   * - SPLIT
     - T, T, count
   * - SQRT
     - T
   * - SQUEEZE
     - T [, T]
   * - STRIDED_SLICE
     - T, T, T, T, begin_mask, end_mask, shrink_mask
   * - SUB
     - T, T, activation
   * - REDUCE_SUM
     - T, T, keep_dims
   * - SVDF
     - T, T, T, T, T, count, activation
   * - TANH
     - T
   * - TILE
     - T, T
   * - TOPK_V2
     - T, T
   * - TRANSPOSE
     - T [, T]
   * - TRANSPOSE_CONV_2D
     - T, T, T, x.before, x.after, y.before, y.after, x.stride, y.stride, activation, channels_first
   * - TRANSPOSE_CONV_2D
     - T, T, T, T, padding, x.stride, y.stride, activation, channels_first
   * - UNIDIRECTIONAL_SEQUENCE_LSTM
     - T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, activation, cell_clip, projection_clip, time_major [, T, T, T, T]
