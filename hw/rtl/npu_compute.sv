// SPDX-License-Identifier: MIT
// The compute unit. A command drains before the next starts, so its fields are constants to the
// whole pipeline, and nothing after the zero skipper ever stalls.
module npu_compute
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Columns = 16,
    parameter int Sets = 1,
    parameter int Pixels = 1,
    parameter bit Adds = 1,
    parameter bit Shuffles = 1,
    parameter int MathLanes = 8,
    parameter int DspBits = 25,
    parameter bit LutCorners = 0,
    parameter int WordBytes = 16,
    parameter int SkipperSteps = 32,
    parameter ram_e TableRam = RamDistributed,
    parameter int TableBytes = 8,
    parameter int WeightRows = 512
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic     released_i,
    input  compute_t command_i,
    output logic     take_o,
    output logic     end_o,
    input  logic     pause_i,  // issue no steps

    input logic       clearing_i,
    input logic [4:0] clear_row_i,

    output read_t                                  read_o[WindowRows],
    input  logic [WindowRows-1:0][8*WordBytes-1:0] read_data_i,

    output logic                                           weights_read_o,
    output logic [Lanes-1:0][$clog2(WeightRows)-1:0]       weight_rows_o,
    input  logic [Lanes-1:0][Sets*Columns*OperandBits-1:0] weights_i,

    output logic                 result_valid_o,
    output chip_address_t        result_address_o,
    output logic [  Columns-1:0] result_mask_o,
    output logic [8*Columns-1:0] result_data_o,

    input logic                                         table_write_i,
    input logic [$clog2(TableSlots*256/TableBytes)-1:0] table_row_i,
    input logic [                     8*TableBytes-1:0] table_data_i,

    output logic [5:0] lane_steps_o,
    output logic       bank_conflict_o
);
  localparam int RowBits = $clog2(WeightRows);
  localparam bit Math = MathLanes != 0;
  localparam int BeatBits = Math ? $clog2(Columns) - $clog2(MathLanes) : 0;

  compute_t command_q;
  pace_t pace_q;
  logic busy_q, start_q, conv_q, depthwise_q;
  logic [WindowColumns-1:0] window_columns_q;
  logic [5:0] window_taps_q;

  assign take_o = released_i && (!busy_q || end_o);

  always_ff @(posedge clk_i) begin
    if (take_o) begin
      // Only a convolution has a shape, and only one that this engine has.
      automatic logic conv = command_i.mode == ModeConv;
      automatic logic reduce = command_i.mode == ModeReduce;
      automatic logic shuffles = reduce && command_i.shuffles && Shuffles;
      automatic logic math = Math && command_i.result != ResultOutputLanes && !shuffles;
      automatic logic routine = math && command_i.routine && (reduce || command_i.mode == ModeAdd);
      automatic logic splits =
          Math && command_i.splits && (conv || reduce) && !routine && !shuffles;
      automatic logic joins = math && command_i.joins && !routine;
      automatic logic wide = command_i.wide && !math;
      automatic logic [1:0] pace = wide ? 2'd2 : math && !routine ? 2'(BeatBits) - 2'(joins) : '0;

      command_q <= command_i;
      command_q.shape <= conv ? command_i.shape & {!splits, 1'b1} : '0;
      command_q.vectors_last <=
          conv ? command_i.vectors_last & 3'(4 * Sets - 1) & {!splits, 2'b11} : '0;
      command_q.horner <= command_i.mode == ModeWalk && command_i.horner && !command_i.relay;
      command_q.relay <= command_i.mode == ModeWalk && command_i.relay;
      command_q.shuffles <= shuffles;
      command_q.paired <= conv && command_i.paired && Pixels > 1;
      command_q.adds <= conv && command_i.adds && !wide && !math && !splits && Adds;
      command_q.result <= !math ? ResultOutputLanes
          : command_i.result == ResultRecords && !routine ? ResultHalves : command_i.result;
      {command_q.wide, command_q.routine, command_q.splits} <= {wide, routine, splits};
      command_q.joins <= joins;
      if (splits && reduce) command_q.kernel_rows_last[0] <= 1'b1;
      command_q.a_halves <= command_i.a_halves && Math;
      command_q.b_halves <= command_i.b_halves && Math;
      pace_q <= '{bypasses: wide || math, bits: pace, pause: ~(3'b111 << pace)};
    end
    // These steer tokens even while there is no command.
    if (!rst_ni) begin
      {command_q.mode, command_q.wide, command_q.vectors_last, command_q.adds} <= '0;
      {command_q.splits, pace_q} <= '0;
    end
    busy_q  <= rst_ni && (take_o || (busy_q && !end_o));
    start_q <= rst_ni && take_o;
    if (start_q) begin
      automatic logic [2:0] columns = command_q.mode == ModeSlide ? command_q.slide_columns
          : command_q.mode == ModeWalk ? 3'(WindowColumns) : '0;
      conv_q <= command_q.mode == ModeConv;
      depthwise_q <= command_q.mode == ModeSlide || command_q.mode == ModeWalk;
      window_columns_q <= ~({WindowColumns{1'b1}} << columns);
      window_taps_q <= 6'(columns) + 6'({columns, 1'b0});
    end
  end

  logic step_valid, reader_ready, issues, skipper_room, addend_room, may_issue_q, early_valid, valid_q;
  logic math_room, math_reads_ring;
  logic [Lanes-1:0][RowBits-1:0] math_rows;
  step_t step, turned_step, early_step, step_q;
  place_t place;
  logic [WindowRows-1:0][WordBytes*OperandBits-1:0] operands;
  logic [Pixels-1:0][StepBytes*OperandBits-1:0] pixels;
  logic [StepBytes-1:0] nonzero;

  always_ff @(posedge clk_i) may_issue_q <= skipper_room && addend_room && math_room && !pause_i;
  assign issues = step_valid && may_issue_q && reader_ready;

  npu_sequencer #(
      .Columns  (Columns),
      .MathLanes(MathLanes)
  ) u_sequencer (
      .clk_i,
      .rst_ni,
      .start_i(start_q),
      .command_i(command_q),
      .pace_i(pace_q),
      .advance_i(reader_ready && may_issue_q),
      .valid_o(step_valid),
      .step_o(step),
      .place_o(place)
  );

  npu_reader #(
      .WordBytes(WordBytes),
      .Columns  (Columns)
  ) u_reader (
      .clk_i,
      .rst_ni,
      .command_i(command_q),
      .valid_i(step_valid && may_issue_q),
      .step_i(turned_step),
      .place_i(place),
      .ready_o(reader_ready),
      .read_o,
      .read_data_i,
      .early_valid_o(early_valid),
      .early_step_o(early_step),
      .operands_o(operands),
      .nonzero_o(nonzero)
  );

  logic shuffled_valid, shuffled_end;
  chip_address_t shuffled_address;
  logic [Columns-1:0] shuffled_mask;
  logic [8*Columns-1:0] shuffled_data;

  if (Shuffles) begin : g_shuffler
    localparam int Bytes = Columns < Lanes ? Columns : Lanes;

    logic [3:0] phase;
    logic [Bytes-1:0] mask;
    logic [8*Bytes-1:0] data;

    assign {shuffled_mask, shuffled_data} = {Columns'(mask), (8 * Columns)'(data)};

    always_comb begin
      turned_step = step;
      turned_step.phase |= phase;
    end

    npu_shuffler #(
        .Bytes(Bytes),
        .WordBytes(WordBytes)
    ) u_shuffler (
        .clk_i,
        .rst_ni,
        .start_i(start_q),
        .command_i(command_q),
        .clearing_i,
        .clear_row_i,
        .issues_i(command_q.shuffles && issues && step.token.fire),
        .ends_block_i(step.ends_sum),
        .phase_o(phase),
        .early_valid_i(command_q.shuffles && early_valid && early_step.token.fire),
        .early_step_i(early_step),
        .operands_i(operands[0]),
        .valid_o(shuffled_valid),
        .address_o(shuffled_address),
        .mask_o(mask),
        .data_o(data),
        .end_o(shuffled_end)
    );
  end else begin : g_no_shuffler
    logic unused_clearing;

    assign {turned_step, unused_clearing} = {step, ^{clearing_i, clear_row_i}};
    assign {shuffled_valid, shuffled_end, shuffled_address, shuffled_mask, shuffled_data} = '0;
  end

  if (Pixels == 1) begin : g_two_words
    assign pixels[0] = {operands[1], operands[0]};
  end else begin : g_two_pixels
    assign pixels[0] = operands[0];
    assign pixels[1] = operands[1];
  end

  token_t skipped_token, token0, token1_q;
  logic [Lanes-1:0][RowBits-1:0] skipped_rows;
  logic [Lanes-1:0][Pixels*OperandBits-1:0] skipped_operands, lanes_q;
  operand_t [Lanes-1:0] lower_lanes;
  logic [LaneBits:0] working;
  logic [WindowColumns-1:0] shift_q;
  logic broadcast_q;

  npu_skipper #(
      .Pixels(Pixels),
      .WordBytes(WordBytes),
      .RowBits(RowBits),
      .Depth(SkipperSteps)
  ) u_skipper (
      .clk_i,
      .rst_ni,
      .command_i(command_q),
      .pace_i(pace_q),
      .reserve_i(issues && conv_q && !step.addend),
      .room_o(skipper_room),
      .valid_i(valid_q),
      .step_i(step_q),
      .operands_i(pixels),
      .nonzero_i(nonzero),
      .token_o(skipped_token),
      .row_o(skipped_rows),
      .operands_o(skipped_operands),
      .working_o(working)
  );

  assign token0 = conv_q ? skipped_token
      : early_valid && !command_q.shuffles && !command_q.routine ? early_step.token : '0;
  assign weights_read_o = busy_q;
  assign bank_conflict_o = !reader_ready;

  assign weight_rows_o = conv_q ? skipped_rows
      : math_reads_ring ? math_rows : {Lanes{RowBits'(early_step.weight_row)}};

  always_ff @(posedge clk_i) begin
    lanes_q <= skipped_operands;
    valid_q <= rst_ni && early_valid && conv_q && !early_step.addend;
    step_q <= early_step;
    token1_q <= rst_ni ? token0 : '0;
    broadcast_q <= conv_q && token0.fire;
    shift_q <= token0.shift ? window_columns_q : '0;
    lane_steps_o <= !token0.fire ? '0 : conv_q ? 6'(working) : window_taps_q;
  end

  logic [WindowRows-1:0][Columns*OperandBits-1:0] rows;
  logic [Lanes-1:0][Columns*OperandBits-1:0] activations;
  logic [Columns-1:0][31:0] array_sums, sums;
  logic [Columns-1:0][7:0] results;
  logic [(Math ? MathLanes : 1)-1:0][63:0] scales;
  logic [8*RecordBytes-1:0] math_data;
  vector_token_t array_token, result_token, sum_token, math_token;

  for (genvar r = 0; r < WindowRows; r++) begin : g_row
    assign rows[r] = operands[r][Columns*OperandBits-1:0];
  end

  logic [Columns*OperandBits-1:0] addend;
  logic take_addend;

  // B is read before its sum, and waits here for it.
  if (Adds) begin : g_addends
    localparam int Depth = 32;

    logic [$clog2(Depth):0] reserved_q;
    logic arrives_q, unused_full, unused_valid;

    assign addend_room = reserved_q < $bits(reserved_q)'(Depth - 2);

    always_ff @(posedge clk_i) begin
      arrives_q <= rst_ni && early_valid && early_step.addend;
      reserved_q <= !rst_ni ? '0 : reserved_q + $bits(reserved_q)'(issues && step.addend)
                                              - $bits(reserved_q)'(take_addend);
    end

    npu_fifo #(
        .Width(Columns * OperandBits),
        .Depth(Depth)
    ) u_addends (
        .clk_i,
        .rst_ni,
        .push_i (arrives_q),
        .data_i (rows[2]),
        .full_o (unused_full),
        .valid_o(unused_valid),
        .data_o (addend),
        .pop_i  (take_addend)
    );
  end else begin : g_no_addends
    logic unused_take;

    assign {addend_room, addend, unused_take} = {1'b1, $bits(addend)'(0), take_addend};
  end

  npu_window #(
      .Columns(Columns),
      .Pixels (Pixels)
  ) u_window (
      .clk_i,
      .flush_i(start_q),
      .broadcast_i(broadcast_q),
      .shift_i(shift_q),
      .two_passes_i(command_q.two_passes),
      .lanes_i(lanes_q),
      .rows_i(rows),
      .activations_o(activations),
      .lower_pixel_o(lower_lanes)
  );

  npu_array #(
      .Columns(Columns),
      .Sets(Sets),
      .Pixels(Pixels),
      .DspBits(DspBits),
      .WeightRows(WeightRows)
  ) u_array (
      .clk_i,
      .rst_ni,
      .start_i(start_q),
      .command_i(command_q),
      .pace_i(pace_q),
      .token_i(conv_q || depthwise_q ? token1_q : '0),
      .activations_i(activations),
      .lower_pixel_i(lower_lanes),
      .weights_i,
      .token_o(array_token),
      .sums_o(array_sums)
  );

  npu_columns #(
      .Columns(Columns),
      .Sets(Sets),
      .Adds(Adds),
      .MathLanes(MathLanes),
      .DspBits(DspBits),
      .LutCorners(LutCorners),
      .TableRam(TableRam),
      .TableBytes(TableBytes)
  ) u_columns (
      .clk_i,
      .rst_ni,
      .start_i(start_q),
      .command_i(command_q),
      .pace_i(pace_q),
      .token_i(token1_q),
      .rows_i(rows),
      .weights_i,
      .addend_i(addend),
      .take_addend_o(take_addend),
      .array_token_i(array_token),
      .array_sums_i(array_sums),
      .table_write_i,
      .table_row_i,
      .table_data_i,
      .token_o(result_token),
      .math_token_o(sum_token),
      .sums_o(sums),
      .scales_o(scales),
      .results_o(results)
  );

  if (Math) begin : g_math
    npu_math #(
        .Columns(Columns),
        .Sets(Sets),
        .MathLanes(MathLanes),
        .DspBits(DspBits),
        .RowBits(RowBits)
    ) u_math (
        .clk_i,
        .rst_ni,
        .start_i(start_q),
        .end_i(end_o),
        .command_i(command_q),
        .issued_i(issues ? step.token : '0),
        .room_o(math_room),
        .read_token_i(early_valid ? early_step.token : '0),
        .a_i(operands[0][16*OperandBits-1:0]),
        .b_i(operands[1][16*OperandBits-1:0]),
        .sum_token_i(sum_token),
        .sums_i(sums),
        .scales_i(scales),
        .routine_o(math_reads_ring),
        .rows_o(math_rows),
        .weights_i,
        .token_o(math_token),
        .data_o(math_data)
    );
  end else begin : g_no_math
    logic unused_sums;

    assign {math_room, unused_sums} = {1'b1, ^{sum_token, scales}};
    assign {math_reads_ring, math_rows, math_token, math_data} = '0;
  end

  npu_writer #(
      .Columns  (Columns),
      .MathLanes(MathLanes)
  ) u_writer (
      .clk_i,
      .rst_ni,
      .start_i(start_q),
      .command_i(command_q),
      .pace_i(pace_q),
      .token_i(result_token | math_token),
      .results_i(results),
      .sums_i(sums),
      .math_data_i(math_data),
      .shuffled_valid_i(shuffled_valid),
      .shuffled_address_i(shuffled_address),
      .shuffled_mask_i(shuffled_mask),
      .shuffled_data_i(shuffled_data),
      .shuffled_end_i(shuffled_end),
      .valid_o(result_valid_o),
      .address_o(result_address_o),
      .mask_o(result_mask_o),
      .data_o(result_data_o),
      .end_o
  );
endmodule
