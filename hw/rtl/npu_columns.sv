// SPDX-License-Identifier: MIT
// The output lanes. Each has its channels' parameters, a vector lane for the modes that do not use
// the array, an accumulator and a rescaler. Stages count from the cycle in which a step addresses the
// weight ring.
//
// A convolution that adds sends each vector through twice. The first time makes the convolution's
// bytes, which return to the vector lanes with a vector of B. The array's vectors come in even cycles
// and the way round takes an odd number, so the two never meet.
//
// In a relay five sums grow at once. They take turns in the accumulator, and wait in a line behind it.
module npu_columns
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Columns = 16,
    parameter int Sets = 1,
    parameter bit Adds = 1,
    parameter int MathLanes = 8,
    parameter int DspBits = 25,
    parameter bit LutCorners = 0,
    parameter ram_e TableRam = RamDistributed,
    parameter int TableBytes = 8,
    localparam int ScaledLanes = MathLanes != 0 ? MathLanes : 1
) (
    input logic     clk_i,
    input logic     rst_ni,
    input logic     start_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input compute_t command_i,
    input pace_t    pace_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input token_t                                         token_i,  // stage 1
    input logic [WindowRows-1:0][Columns*OperandBits-1:0] rows_i,  // stage 1
    input logic [Lanes-1:0][Sets*Columns*OperandBits-1:0] weights_i,  // stage 2

    input  logic [Columns*OperandBits-1:0] addend_i,
    output logic                           take_addend_o,

    input vector_token_t            array_token_i,  // a cycle before its sums
    input logic [Columns-1:0][31:0] array_sums_i,

    input logic                                         table_write_i,
    input logic [$clog2(TableSlots*256/TableBytes)-1:0] table_row_i,
    input logic [                     8*TableBytes-1:0] table_data_i,

    output vector_token_t            token_o,
    output vector_token_t            math_token_o,  // with the sums and their scales
    output logic [Columns-1:0][31:0] sums_o,
    output logic [ScaledLanes-1:0][63:0] scales_o,  // in whole words, which simulate faster
    output logic [Columns-1:0][7:0]  results_o
);
  // The two paths meet at Term, from where the stages count anew.
  localparam int Term = 0, Accumulate = 1, Rescale = 2, Result = Rescale + RescaleStages;
  // A tile's parameters arrive while up to two earlier tiles are still on their way out.
  localparam int Slots = 16 * Sets;
  localparam int Returns = VectorStages + (Result + VectorStages) % 2;  // between Result and Term
  localparam int LaneWeights = Sets * Columns;

  typedef logic [$clog2(Slots)-1:0] slot_t;
  typedef enum logic [1:0] {
    FromArray,
    FromBinary,
    FromPool,
    FromWord
  } source_e;
  typedef struct packed {
    scale_t      scale;
    logic [31:0] bias;
  } parameters_t;

  /* verilator lint_off UNUSEDSIGNAL */
  token_t steps_q[2:VectorStages];
  /* verilator lint_on UNUSEDSIGNAL */
  vector_token_t tokens_q[Term:Result], returning_q[Returns], returned;
  output_setup_t output_setup_q;
  logic adds, pools, add, from_array_q, from_ring_q, fresh_window_q, fresh_sum_q;
  lane_setup_t setup_q;
  source_e source_q;
  logic [VectorStages-1:0] vector_fire;
  logic [RescaleStages-1:0] emit;
  logic second_term, common_scale_q;
  logic [WindowColumns-2:0] finished_q;  // the sums in the line
  logic relay_q, horner_q, is_low_q, unbiased_q;
  logic moves_scales_q;  // towards the first lanes, where the math unit takes them
  logic [1:0] quarter_q;
  slot_t write_slot_q, tile_slot_q, slot_q;
  logic [7:0] bytes[Columns];

  assign math_token_o = tokens_q[Rescale];
  assign adds = Adds && command_i.adds;
  assign pools = adds && command_i.pools;
  assign add = command_i.mode == ModeAdd || (adds && !pools);
  assign take_addend_o = Adds && tokens_q[Result].returns;
  assign returned = adds ? returning_q[Returns-1] : '0;
  assign second_term = adds && !tokens_q[Term].returns;
  for (genvar i = 0; i < VectorStages; i++) begin : g_fire
    assign vector_fire[i] = adds ? returning_q[Returns-VectorStages+i].fire
        : !from_array_q && (i == 0 ? token_i.fire : steps_q[i>0?i+1:2].fire);
  end
  for (genvar i = 0; i < RescaleStages; i++) begin : g_emit
    assign emit[i] = tokens_q[Rescale+i].emit;
  end

  always_ff @(posedge clk_i) begin
    from_array_q <= command_i.mode inside {ModeConv, ModeSlide, ModeWalk};
    from_ring_q <= command_i.mode inside {ModeConv, ModeSlide, ModeWalk, ModeReduce};
    unique case (command_i.mode)
      ModeAdd, ModeMul: source_q <= FromBinary;
      ModeSum, ModeMax: source_q <= FromPool;
      ModeReduce: source_q <= FromWord;
      default: source_q <= !returned.fire ? FromArray : pools ? FromPool : FromBinary;
    endcase
    setup_q <= '{
        binary: add || command_i.mode == ModeMul,
        mul: command_i.mode == ModeMul,
        max: command_i.mode == ModeMax || pools,
        a_negate: add && command_i.a_negate,
        b_negate: command_i.b_negate,
        rounds_twice: command_i.b_shift != '0,
        shift_bytes: command_i.b_shift[4:3],
        factor: add ? {command_i.b_multiplier, 7'b0} >> command_i.b_shift[2:0] : '0,
        below_half: {17{1'b1}} >> command_i.b_shift[2:0]
    };

    common_scale_q <= command_i.common_scale || second_term;

    steps_q[2] <= rst_ni ? token_i : '0;
    for (int i = 3; i <= VectorStages; i++) steps_q[i] <= rst_ni ? steps_q[i-1] : '0;
    tokens_q[Term] <= !rst_ni ? '0 : returned.fire ? returned : from_array_q ? array_token_i
                                                            : vector_token_t'{
        fire: steps_q[VectorStages].fire,
        emit: steps_q[VectorStages].emit,
        returns: 1'b0,
        ends_pixel: 1'b1,
        ends_column: 1'b1,
        ends_row: steps_q[VectorStages].ends_row,
        ends_tile: steps_q[VectorStages].ends_tile,
        ends_command: steps_q[VectorStages].ends_command
    };
    for (int i = Term + 1; i <= Result; i++) begin
      tokens_q[i] <= rst_ni && !(i == Rescale + 1 && pace_i.bypasses) ? tokens_q[i-1] : '0;
    end

    if (!rst_ni || (Adds && tokens_q[Result-1].returns)) token_o <= '0;
    else token_o <= command_i.wide ? tokens_q[Rescale-1] : tokens_q[Result-1];

    returning_q[0] <= rst_ni && take_addend_o ? tokens_q[Result] : '0;
    returning_q[0].returns <= 1'b0;
    for (int i = 1; i < Returns; i++) returning_q[i] <= rst_ni ? returning_q[i-1] : '0;

    // A result that is to return is a plain, unsigned byte.
    output_setup_q <= '{
        round_once: command_i.round_once,
        zero_point: command_i.out_zero_point,
        min: command_i.out_min,
        max: command_i.out_max,
        is_signed: command_i.out_signed,
        table_slot: command_i.table_slot,
        use_table: command_i.use_table && !(Adds && tokens_q[Result-2].returns)
    };
    if (Adds && tokens_q[Rescale+OffsetStage-1].returns) begin
      output_setup_q.zero_point <= command_i.sum_zero_point;
    end
    if (Adds && tokens_q[Rescale+ClampStage-1].returns) begin
      {output_setup_q.min, output_setup_q.max, output_setup_q.is_signed} <= {8'd0, 8'd255, 1'b0};
    end

    if (start_i) begin
      {fresh_window_q, fresh_sum_q, finished_q} <= '1;
      relay_q <= command_i.relay;
      horner_q <= command_i.horner;
      {quarter_q, write_slot_q, tile_slot_q, slot_q} <= '0;
      moves_scales_q <= command_i.result != ResultOutputLanes && !command_i.routine;
      is_low_q <= command_i.splits;
      // One of the two vectors of a split sum takes the bias.
      unbiased_q <= command_i.splits && command_i.is_long;
    end else begin
      if (steps_q[VectorStages].fire && !adds) fresh_window_q <= steps_q[VectorStages].emit;
      if (tokens_q[Accumulate].fire && relay_q) begin
        {fresh_sum_q, finished_q} <= {finished_q, tokens_q[Accumulate].emit};
      end else if (tokens_q[Accumulate].fire) begin
        fresh_sum_q <= tokens_q[Accumulate].emit || setup_q.max;
      end
      if (tokens_q[Term].fire) quarter_q <= quarter_q + 1'b1;
      if (tokens_q[Term].emit && command_i.splits) begin
        {is_low_q, unbiased_q} <= ~{is_low_q, unbiased_q};
      end
      if (steps_q[2].parameters) write_slot_q <= write_slot_q + 1'b1;
      if (tokens_q[Term].ends_tile && from_ring_q && !second_term) begin
        {tile_slot_q, slot_q} <= {2{slot_q + 1'b1}};
      end else if (tokens_q[Term].emit && !second_term && !is_low_q) begin
        slot_q <= tokens_q[Term].ends_pixel ? tile_slot_q : slot_q + 1'b1;
      end
    end
  end

  for (genvar c = 0; c < Columns; c++) begin : g_column
    localparam int Word = 4 * c % Columns;

    (* ram_style = "distributed" *) logic [$bits(parameters_t)-1:0] slots[Slots];
    parameters_t parameters_q;
    operand_t [1:0] addends_q;
    logic signed [10:0] pooled;
    logic signed [30:0] binary;
    logic signed [31:0] term_q, sum_q;
    logic [WindowColumns-2:0][31:0] line_q;
    scale_t scale_q;

    assign sums_o[c] = sum_q;
    if (c < ScaledLanes) begin : g_scaled
      assign scales_o[c] = 64'(scale_q);
    end
    assign bytes[c] = pooled[7:0];

    // The ring's row holds the biases, then the multipliers, then the shifts.
    for (genvar i = 0; i < ParameterBytes; i++) begin : g_byte
      localparam int Place = i < 8 ? 4 * (i / 4 * Columns + c) + i % 4 : 8 * Columns + c;
      localparam int Bits = i < 7 ? 8 : 14 - i;

      logic [Bits-1:0] bits;

      assign bits = weights_i[Place/LaneWeights][Place%LaneWeights*OperandBits+:Bits];
    end

    always_ff @(posedge clk_i) begin
      if (steps_q[2].parameters) begin
        slots[write_slot_q] <= {g_byte[8].bits, g_byte[7].bits, g_byte[6].bits, g_byte[5].bits,
                                g_byte[4].bits, g_byte[3].bits, g_byte[2].bits, g_byte[1].bits,
                                g_byte[0].bits};
      end
    end

    always_ff @(posedge clk_i) begin
      if (tokens_q[Term].fire) begin
        automatic logic [31:0] word = {bytes[Word+3], bytes[Word+2], bytes[Word+1], bytes[Word]};
        parameters_q <= slots[slot_q];
        if (!from_ring_q || second_term || unbiased_q) parameters_q.bias <= '0;
        // A word of REDUCE is read by four lanes, in one of four steps.
        if (source_q == FromWord && quarter_q != 2'(4 * c / Columns)) term_q <= '0;
        else if (source_q[1]) term_q <= source_q[0] ? word : 32'(pooled);
        else term_q <= source_q[0] ? 32'(binary) : array_sums_i[c];
      end
      if (tokens_q[Accumulate].fire) begin
        sum_q <= term_q + (fresh_sum_q ? parameters_q.bias : relay_q ? line_q[WindowColumns-2]
                         : horner_q ? sum_q << 8 : sum_q);
        if (relay_q) line_q <= {line_q[WindowColumns-3:0], sum_q};
        scale_q <= common_scale_q ? {command_i.shift, command_i.multiplier} : parameters_q.scale;
      end else if (c + MathLanes < Columns && MathLanes != 0 && moves_scales_q) begin
        scale_q <= g_column[(c+MathLanes)%Columns].scale_q;
      end
    end

    always_ff @(posedge clk_i) begin
      if (take_addend_o) begin
        automatic operand_t sum = operand_of(results_o[c], 1'b0, pools ? '0 : command_i.sum_zero_point);
        automatic operand_t other = addend_i[c*OperandBits+:OperandBits];
        addends_q[0] <= command_i.sum_is_b ? other : sum;
        addends_q[1] <= command_i.sum_is_b ? sum : other;
      end
    end

    npu_vector_lane #(
        .DspBits(DspBits)
    ) u_vector (
        .clk_i,
        .setup_i(setup_q),
        .fire_i(vector_fire),
        .fresh_i(fresh_window_q),
        .a_i(adds ? addends_q[0] : rows_i[0][c*OperandBits+:OperandBits]),
        .b_i(adds ? addends_q[1] : rows_i[1][c*OperandBits+:OperandBits]),
        .c_i(adds ? '0 : rows_i[2][c*OperandBits+:OperandBits]),
        .pooled_o(pooled),
        .binary_o(binary)
    );

    npu_rescale #(
        .DspBits(DspBits),
        .LutCorner(LutCorners),
        .TableRam(TableRam),
        .TableBytes(TableBytes)
    ) u_rescale (
        .clk_i,
        .setup_i(output_setup_q),
        .emit_i(emit),
        .sum_i(sum_q),
        .scale_i(scale_q),
        .result_o(results_o[c]),
        .table_write_i,
        .table_row_i,
        .table_data_i
    );
  end
endmodule
