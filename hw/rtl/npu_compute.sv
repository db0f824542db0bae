// SPDX-License-Identifier: MIT
// The compute unit. A command drains before the next starts, so its fields are constants to the
// whole pipeline, and nothing after the zero skipper ever stalls.
module npu_compute
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Lanes = 16,
    parameter int Columns = 16,
    parameter int BusBytes = 8,
    parameter int WeightRows = 512
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic     released_i,
    input  compute_t command_i,
    output logic     take_o,
    output logic     end_o,
    input  logic     pause_i,  // issue no steps

    output read_t              read_o     [WindowRows],
    input  logic [8*Lanes-1:0] read_data_i[WindowRows],

    output logic                           weights_read_o,
    output logic [ $clog2(WeightRows)-1:0] weight_rows_o[Lanes],
    input  logic [Columns*OperandBits-1:0] weights_i    [Lanes],

    output logic                 result_valid_o,
    output chip_address_t        result_address_o,
    output logic [  Columns-1:0] result_mask_o,
    output logic [8*Columns-1:0] result_data_o,

    input logic                                       table_write_i,
    input logic [$clog2(TableSlots*256/BusBytes)-1:0] table_row_i,
    input logic [                     8*BusBytes-1:0] table_data_i,

    output logic [5:0] lane_steps_o,
    output logic       bank_conflict_o
);
  localparam int RowBits = $clog2(WeightRows);
  localparam int SumBits = 2 * OperandBits + $clog2(Lanes);

  compute_t command_q;
  logic busy_q, start_q, conv_q, depthwise_q;
  logic [WindowColumns-1:0] window_columns_q;
  logic [5:0] window_taps_q;

  assign take_o = released_i && (!busy_q || end_o);

  always_ff @(posedge clk_i) begin
    if (take_o) command_q <= command_i;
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

  logic step_valid, reads, reader_ready, skipper_room, may_issue_q, early_valid, valid_q;
  step_t step, early_step, step_q;
  chip_address_t base, row, b_address;
  logic signed [17:0] y;
  logic signed [21:0] x;
  logic [11:0] kernel_rows_left;
  logic [15:0] run_left;
  logic [Lanes*OperandBits-1:0] operands[WindowRows];
  logic [2*Lanes-1:0] nonzero;

  always_ff @(posedge clk_i) may_issue_q <= skipper_room && !pause_i;

  npu_sequencer #(
      .Lanes  (Lanes),
      .Columns(Columns)
  ) u_sequencer (
      .clk_i,
      .rst_ni,
      .start_i(start_q),
      .command_i(command_q),
      .advance_i(reader_ready && may_issue_q),
      .valid_o(step_valid),
      .step_o(step),
      .reads_o(reads),
      .base_o(base),
      .row_o(row),
      .y_o(y),
      .x_o(x),
      .kernel_rows_left_o(kernel_rows_left),
      .run_left_o(run_left),
      .b_address_o(b_address)
  );

  npu_reader #(
      .Lanes  (Lanes),
      .Columns(Columns)
  ) u_reader (
      .clk_i,
      .rst_ni,
      .command_i(command_q),
      .valid_i(step_valid && may_issue_q),
      .step_i(step),
      .reads_i(reads),
      .base_i(base),
      .row_i(row),
      .y_i(y),
      .x_i(x),
      .kernel_rows_left_i(kernel_rows_left),
      .run_left_i(run_left),
      .b_address_i(b_address),
      .ready_o(reader_ready),
      .read_o,
      .read_data_i,
      .early_valid_o(early_valid),
      .early_step_o(early_step),
      .operands_o(operands),
      .nonzero_o(nonzero)
  );

  token_t skipped_token, token0, token1_q;
  logic [RowBits-1:0] skipped_rows[Lanes];
  operand_t skipped_operands[Lanes], lanes[Lanes];
  logic [Lanes-1:0] working;

  npu_skipper #(
      .Lanes  (Lanes),
      .RowBits(RowBits)
  ) u_skipper (
      .clk_i,
      .rst_ni,
      .reserve_i(conv_q && step_valid && may_issue_q),
      .room_o(skipper_room),
      .valid_i(valid_q),
      .step_i(step_q),
      .first_i(operands[0]),
      .second_i(operands[1]),
      .nonzero_i(nonzero),
      .token_o(skipped_token),
      .row_o(skipped_rows),
      .operand_o(skipped_operands),
      .working_o(working)
  );

  assign token0 = conv_q ? skipped_token : early_valid ? early_step.token : '0;
  assign weights_read_o = token0.parameters || (token0.fire && (conv_q || depthwise_q));
  assign bank_conflict_o = !reader_ready;

  for (genvar l = 0; l < Lanes; l++) begin : g_lane
    operand_t lane_q;

    assign weight_rows_o[l] = conv_q ? skipped_rows[l] : RowBits'(early_step.weight_row);
    assign lanes[l] = lane_q;
    always_ff @(posedge clk_i) lane_q <= skipped_operands[l];
  end

  always_ff @(posedge clk_i) begin
    valid_q <= rst_ni && early_valid && conv_q;
    step_q <= early_step;
    token1_q <= rst_ni ? token0 : '0;
    lane_steps_o <= !token0.fire ? '0 : conv_q ? 6'($countones(working)) : window_taps_q;
  end

  logic [Columns*OperandBits-1:0] rows[WindowRows];
  logic signed [SumBits-1:0] array_sums[Columns];
  logic signed [31:0] sums[Columns];
  logic [7:0] results[Columns];
  token_t result_token;

  for (genvar r = 0; r < WindowRows; r++) begin : g_row
    assign rows[r] = operands[r][Columns*OperandBits-1:0];
  end

  npu_array #(
      .Lanes  (Lanes),
      .Columns(Columns),
      .SumBits(SumBits)
  ) u_array (
      .clk_i,
      .flush_i(start_q),
      .broadcast_i(conv_q && token1_q.fire),
      .shift_i(token1_q.shift ? window_columns_q : '0),
      .two_passes_i(command_q.two_passes),
      .fire_i(token1_q.fire && (conv_q || depthwise_q)),
      .lanes_i(lanes),
      .rows_i(rows),
      .weights_i,
      .sums_o(array_sums)
  );

  npu_columns #(
      .Lanes(Lanes),
      .Columns(Columns),
      .BusBytes(BusBytes),
      .SumBits(SumBits)
  ) u_columns (
      .clk_i,
      .rst_ni,
      .command_i(command_q),
      .token_i(token1_q),
      .rows_i(rows),
      .weights_i,
      .array_sums_i(array_sums),
      .table_write_i,
      .table_row_i,
      .table_data_i,
      .token_o(result_token),
      .sums_o(sums),
      .results_o(results)
  );

  npu_writer #(
      .Columns(Columns)
  ) u_writer (
      .clk_i,
      .rst_ni,
      .start_i(start_q),
      .command_i(command_q),
      .token_i(result_token),
      .results_i(results),
      .sums_i(sums),
      .valid_o(result_valid_o),
      .address_o(result_address_o),
      .mask_o(result_mask_o),
      .data_o(result_data_o),
      .end_o
  );
endmodule
