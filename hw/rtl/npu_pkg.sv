// SPDX-License-Identifier: MIT
// Types that pass between the engine's units.
package npu_pkg;
  import npu_spec_pkg::*;

  localparam int Units = 4;
  localparam int LaneBits = $clog2(Lanes);
  localparam int StepBytes = 2 * Lanes;  // that a convolution reads at once
  localparam int RescaleStages = 8;
  localparam int OffsetStage = 5, ClampStage = 6;  // among those
  localparam int VectorStages = 5;
  localparam int ChipBits = 20;
  localparam int OperandBits = 9;  // a byte less its zero point
  localparam int ProductBits = 2 * OperandBits - 1;  // no operand is -256
  localparam int JoinedBits = OperandBits + ProductBits;  // two operands for one multiplier
  localparam int TermBias = ProductBits + 1;  // four products are smaller than 2 to this power
  localparam int OpenBursts = 32;  // in each direction
  localparam int LineBytes = 128;  // page-table entries and commands are fetched by the line
  localparam int ReadLatency = 4;  // of the activation memory
  localparam int StampBits = 27;

  typedef logic [ChipBits-1:0] chip_address_t;
  typedef logic [31-PageShift:0] page_t;
  typedef logic [PhysicalBits-PageShift-1:0] frame_t;
  typedef logic [WaitBits-1:0] progress_t;
  typedef logic [ActivationBanks-1:0] bank_set_t;
  typedef logic [OperandBits-1:0] operand_t;
  typedef logic [11:0] weight_row_t;

  typedef enum logic [2:0] {
    SinkTlb,
    SinkFetch,
    SinkWeights,
    SinkActivations,
    SinkTable,
    SinkCode
  } sink_e;

  typedef enum {
    RamDistributed,
    RamBlock,
    RamUltra
  } ram_e;

  // Bytes that lie within 16 aligned beats, and so within a page.
  typedef struct packed {
    logic [PhysicalBits-1:0] address;
    logic [7:0]              bytes_last;
    chip_address_t           chip;
    logic                    ends_command;
    logic                    special;
    logic                    is_signed;
    logic                    halves;
    logic [7:0]              zero_point;
  } burst_t;

  // What one step of a run of coded weights does.
  typedef struct packed {
    logic          begins_span;
    logic          is_batch;
    logic          is_group;
    logic          ends_run;
    logic          is_raw;
    logic [7:0]    escape_planes;  // a value with ones in all of these is an escape
    chip_address_t group;          // its number in the ring
    logic          is_signed;
    logic [7:0]    zero_point;
  } code_step_t;

  typedef struct packed {
    logic  valid;
    page_t page;
  } lookup_t;

  typedef struct packed {
    page_t  page;
    frame_t frame;
  } mapping_t;

  // Byte n of the result is the byte at address + (n - phase) mod the bytes of a word.
  typedef struct packed {
    bank_set_t     banks;  // empty when idle
    chip_address_t address;
    logic [4:0]    phase;
  } read_t;

  // A step round a ring, prepared so that it takes one addition's time whether it wraps or not.
  typedef struct packed {
    chip_address_t       bytes;
    logic [ChipBits+1:0] less_size;
  } ring_step_t;

  // What one step does as it moves down the compute pipeline. All zeros is a bubble.
  typedef struct packed {
    logic parameters;  // its row of the ring holds the next tile's parameters
    logic shift;       // its data enter the depthwise window
    logic fire;        // its products are accumulated
    logic emit;        // and complete an output
    logic partial;     // or only one turn of it, in a relay or by Horner's rule
    logic pair;        // for two pixels, one above the other
    logic ends_row;
    logic ends_tile;
    logic ends_command;
  } token_t;

  // Up to three reads of activations, and what to do with them.
  typedef struct packed {
    token_t      token;
    logic        addend;    // it reads a vector of B for a convolution that adds
    logic        ends_sum;  // lanes that skip zeros may not run past it
    weight_row_t weight_row;
    logic [3:0]  phase;     // the slot of its first byte
  } step_t;

  // Where a step reads.
  typedef struct packed {
    logic               reads;
    chip_address_t      base;
    chip_address_t      row;
    logic signed [17:0] y;
    logic signed [21:0] x;
    logic [1:0]         more_rows;  // the kernel has a second and a third row from here
    logic               ends_run;
    chip_address_t      b_address;
  } place_t;

  // What happens to a vector, which is a term or a sum for each output lane.
  typedef struct packed {
    logic fire;
    logic emit;
    logic returns;      // its result is to go round again, through the vector lane
    logic ends_pixel;   // the last of this tile's vectors for its pixel
    logic ends_column;  // and that pixel is the lower of a pair, or alone
    logic ends_row;
    logic ends_tile;
    logic ends_command;
  } vector_token_t;

  typedef struct packed {
    logic [5:0]  shift;
    logic [30:0] multiplier;
  } scale_t;

  // What the rescalers need of a command. Each member goes with the stage that uses it.
  typedef struct packed {
    logic       round_once;
    logic [7:0] zero_point;
    logic [7:0] min;
    logic [7:0] max;
    logic       is_signed;
    logic       table_slot;
    logic       use_table;
  } output_setup_t;

  // What the vector lanes need of a command.
  typedef struct packed {
    logic        binary;        // ADD or MUL
    logic        mul;
    logic        max;
    logic        a_negate;
    logic        b_negate;
    logic        rounds_twice;
    logic [1:0]  shift_bytes;
    logic [37:0] factor;        // B's multiplier, moved up so that its shift is whole bytes
    logic [16:0] below_half;    // at the first rounding of a product with that factor
  } lane_setup_t;

  // A vector that passes the rescalers by takes 2^bits cycles to leave the output lanes.
  typedef struct packed {
    logic       bypasses;
    logic [1:0] bits;
    logic [2:0] pause;  // those cycles, less one
  } pace_t;

  // The stages of a lap through the math unit, each named after what its registers hold.
  localparam int LapLoaded = 0;
  localparam int LapAddressed = 2;  // the row of the ring to look up
  localparam int LapAnswered = 4;
  localparam int LapLookedUp = 5;
  localparam int LapOperands = 6;
  localparam int LapProduct = 10;
  localparam int LapShifted = 12;
  localparam int LapResult = 14;
  localparam int LapClamped = 15;

  localparam int MathBits = 17;  // 16 bits less a zero point
  localparam int FactorBits = 48;
  localparam int RecordBits = 70;
  localparam int TileBits = 8;

  typedef logic [MathBits-1:0] value_t;

  // A record, as it lies in memory.
  typedef struct packed {
    logic [5:0]  shift;
    logic [31:0] second;
    logic [31:0] first;
  } record_t;

  // A complete sum from the output lanes, with its channel's scale.
  typedef struct packed {
    logic [5:0]            shift;
    logic [30:0]           multiplier;
    logic [FactorBits-1:0] sum;
  } scaled_sum_t;

  typedef struct packed {
    logic floors;
    logic twice;
    logic lowers;
    logic lowers_negative;
  } rounding_t;

  // Each choice in a lane is among four at most, so that a bit of it takes one LUT.
  typedef enum logic [1:0] {
    FromR,
    FromV,
    FromCommon,
    FromOther  // a sum or its multiplier for X and Y, the table for Z
  } math_source_e;

  // These go with LapLoaded.
  typedef struct packed {
    logic [2:0]          index;
    logic [7:0]          maximum;
    logic [TileBits-1:0] tile;
  } index_control_t;

  // These go with LapLookedUp. What is the same in all lanes has been chosen already.
  typedef struct packed {
    math_source_e x;
    math_source_e y;  // FromV is the table
    math_source_e z;
    logic         fraction;  // in X, whose common value then has no higher bits
    logic         keeps;
    logic [5:0]   shift;
    logic [31:0]  common_x;
    logic [31:0]  common_y;
    logic [31:0]  common_z;
  } operand_control_t;

  typedef struct packed {
    logic [15:0] min;
    logic [15:0] max;
    logic [15:0] flip;
  } clamp_t;

  // The cycles in which a multiplier forms so many products.
  function automatic int product_stages(int products, int dsp_bits);
    return products > 1 && dsp_bits < JoinedBits ? 2 : 1;
  endfunction

  // The upper bits of high x 2^ProductBits + low.
  function automatic operand_t borrowed(operand_t high, logic low_is_negative);
    return high - operand_t'(low_is_negative);
  endfunction

  // The ring's rows that so many fours of a sum's weights fill.
  function automatic logic [3:0] rows_of(logic [3:0] fours, logic [1:0] shape);
    return shape[1] ? fours : shape[0] ? fours >> 1 : fours >> 2;
  endfunction

  // The one or two banks that hold up to a word of bytes.
  function automatic bank_set_t banks_of(chip_address_t address, int bytes, int word_bytes);
    bank_set_t first = bank_set_t'(1) << 3'(32'(address) / word_bytes);
    logic spills = 32'(address) % word_bytes > word_bytes - bytes;
    return first | (spills ? {first[ActivationBanks-2:0], first[ActivationBanks-1]} : '0);
  endfunction

  function automatic logic [7:0] beats_last_of(logic [7:0] address, logic [7:0] bytes_last,
                                               logic [7:0] bus_bytes);
    return (address % bus_bytes + bytes_last) / bus_bytes;
  endfunction

  function automatic ring_step_t ring_step(chip_address_t bytes, logic [ChipBits:0] size);
    return '{bytes, {2'b0, bytes} - {1'b0, size}};
  endfunction

  function automatic chip_address_t ring_add(chip_address_t offset, ring_step_t step);
    logic [ChipBits+1:0] wrapped = {2'b0, offset} + step.less_size;
    return wrapped[ChipBits+1] ? offset + step.bytes : chip_address_t'(wrapped);
  endfunction

  function automatic operand_t operand_of(logic [7:0] value, logic is_signed, logic [7:0] zero);
    return {1'b0, value[7] ^ is_signed, value[6:0]} - {1'b0, zero};
  endfunction
endpackage
