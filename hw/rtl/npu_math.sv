// SPDX-License-Identifier: MIT
// The math unit: a few lanes of 48 x 32 bits, for all that the output lanes are too narrow for.
//
// It either rescales the output lanes' sums as they come, or runs a routine on values from
// activation memory. Those go round the pipeline once for each instruction, and new ones enter
// wherever there is a gap. All take as many laps, so they leave in order. The weight ring is idle
// meanwhile, and serves as the memory for the routine and for each lane's table.
module npu_math
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Columns = 16,
    parameter int Sets = 1,
    parameter int MathLanes = 8,
    parameter int DspBits = 25,
    parameter int RowBits = 9
) (
    input logic     clk_i,
    input logic     rst_ni,
    input logic     start_i,
    input logic     end_i,
    input compute_t command_i,

    input  token_t issued_i,
    output logic   room_o,

    input token_t          read_token_i,  // a cycle before its operands
    input operand_t [15:0] a_i,
    input operand_t [15:0] b_i,

    input vector_token_t                     sum_token_i,
    input logic          [Columns-1:0][31:0] sums_i,
    input logic          [MathLanes-1:0][63:0] scales_i,

    output logic                                           routine_o,  // the ring is to be read
    output logic [Lanes-1:0][                 RowBits-1:0] rows_o,
    /* verilator lint_off UNUSEDSIGNAL */
    input  logic [Lanes-1:0][Sets*Columns*OperandBits-1:0] weights_i,
    /* verilator lint_on UNUSEDSIGNAL */

    output vector_token_t                     token_o,
    output logic          [8*RecordBytes-1:0] data_o
);
  localparam int Fetches = LapResult - 3;  // a value here has its next instruction's row addressed
  localparam int Totalled = LapProduct + $clog2(MathLanes) + 5;
  localparam int BBits = MathLanes * MathBits > RecordBits ? MathLanes * MathBits : RecordBits;

  logic active_q, rescales_q, totals_q, records_q;
  /* verilator lint_off UNUSEDSIGNAL */
  routine_t routine_q;
  instruction_t [LapAnswered:LapLoaded] instructions_q;
  /* verilator lint_on UNUSEDSIGNAL */
  vector_token_t [Totalled:LapLoaded] tokens_q;
  record_t [Totalled:LapLoaded] records_line_q;
  logic [LapResult:LapLoaded][4:0] laps_q;
  logic [LapResult:LapLoaded][TileBits-1:0] tiles_q;
  logic [LapResult:LapLookedUp] saves_q;
  logic [TileBits-1:0] tile_q;
  logic [RowBits-1:0] first_row_q, instruction_row_q;
  logic segment_q;
  logic [1:0] alignment_q;
  operand_control_t operand_q;
  rounding_t rounding_q, early_rounding_q;
  clamp_t clamp_q;

  logic fed_valid, takes;
  vector_token_t fed_token, joined_token;
  value_t [MathLanes-1:0] fed_a;
  logic [BBits-1:0] fed_b;
  scaled_sum_t [MathLanes-1:0] joined;
  logic [MathLanes-1:0][63:0] products;
  /* verilator lint_off UNUSEDSIGNAL */
  logic [MathLanes-1:0][31:0] results;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [MathLanes-1:0][15:0] clamped;
  logic [31:0] total;
  logic [5:0] exponent;
  operand_t [15:0] instruction_weights, routine_weights;

  assign instruction_weights = weights_i[InstructionBank][$bits(instruction_weights)-1:0];
  assign routine_weights = weights_i[RoutineBank][$bits(routine_weights)-1:0];
  assign takes = fed_valid && !tokens_q[LapResult].returns;

  for (genvar l = MathLanes; l < Lanes; l++) begin : g_bank
    assign rows_o[l] = l == InstructionBank ? instruction_row_q : first_row_q;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (end_i && !start_i)) begin
      {active_q, routine_o, rescales_q, totals_q} <= '0;
    end else if (start_i) begin
      automatic logic halves = command_i.result == ResultHalves;

      active_q <= command_i.result != ResultOutputLanes;
      routine_o <= command_i.routine;
      rescales_q <= command_i.result != ResultOutputLanes && !command_i.routine;
      totals_q <= command_i.routine && command_i.result == ResultRecords;
      records_q <= command_i.result == ResultRecords;
      first_row_q <= RowBits'(command_i.weight_row);
      clamp_q <= '{
          min: {command_i.b_multiplier[7:0], command_i.out_min},
          max: {command_i.b_multiplier[15:8], command_i.out_max},
          flip: 16'(command_i.out_signed) << (halves ? 15 : 7)
      };
    end
  end

  // The tokens, and the results.
  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {tokens_q, token_o, tile_q} <= '0;
    end else if (active_q) begin
      automatic vector_token_t [Totalled:LapLoaded] tokens =
          {tokens_q[Totalled-1:LapLoaded], tokens_q[LapResult]};
      automatic record_t record = records_line_q[Totalled];
      automatic logic [8*RecordBytes-1:0] data = '0;

      if (routine_q.totals && routine_q.normalizes) begin
        {record.shift, record.second} = {exponent >> routine_q.by_fours, total >> 1};
      end else if (routine_q.totals) begin
        record.first = total;
      end
      for (int l = 0; l < MathLanes; l++) begin
        if (command_i.result == ResultHalves) data[16*l+:16] = clamped[l];
        else data[8*l+:8] = clamped[l][7:0];
      end
      data_o <= totals_q ? (8 * RecordBytes)'(record) : data;
      token_o <= records_q ? tokens_q[Totalled] : tokens_q[LapClamped];

      if (!records_q) tokens[LapClamped+1] = '0;
      if (tokens_q[LapResult].returns) tokens[LapClamped] = '0;
      else tokens[LapLoaded] = fed_valid ? fed_token : '0;
      tokens[LapLoaded+1].returns =
          tokens_q[LapLoaded].fire && laps_q[LapLoaded] != routine_q.laps_last;
      if (rescales_q) tokens[LapOperands] = joined_token;
      tokens_q <= tokens;
      if (takes && fed_token.ends_tile) tile_q <= fed_token.ends_command ? '0 : tile_q + 1'b1;
    end else begin
      // An idle token may end a column, and the writer joins this one with the output lanes'.
      token_o <= '0;
    end
  end

  // What the lanes are to do.
  always_ff @(posedge clk_i) begin
    if (rescales_q) begin
      automatic logic [31:0] zero_point = 32'(command_i.out_zero_point);

      {operand_q.x, operand_q.y, operand_q.z} <= {FromOther, FromOther, FromCommon};
      operand_q.fraction <= 1'b0;
      operand_q.common_z <= command_i.result == ResultHalves ? zero_point << 8 : zero_point;
      rounding_q <= '{twice: !command_i.round_once, default: '0};
    end else if (routine_o) begin
      /* verilator lint_off UNUSEDSIGNAL */
      automatic instruction_t next = instructions_q[LapAnswered];
      /* verilator lint_on UNUSEDSIGNAL */
      automatic record_t record = records_line_q[LapAnswered], leaving = records_line_q[LapResult];
      automatic record_t [Totalled:LapLoaded] records =
          {records_line_q[Totalled-1:LapLoaded], leaving};
      automatic logic [6:0] shift = 7'(next.shift) + (next.adds_shift ? 7'(record.shift) : '0);
      automatic logic returns = tokens_q[LapResult].returns;
      automatic logic [15:0][7:0] instruction, routine;

      for (int i = 0; i < 16; i++) begin
        instruction[i] = instruction_weights[i][7:0];
        routine[i] = routine_weights[i][7:0];
      end

      rounding_q <= early_rounding_q;
      early_rounding_q <= '{next.floors, next.twice, next.lowers, next.lowers_negative};
      operand_q <= '{
          x: next.x == XR ? FromR : next.x == XV ? FromV : FromCommon,
          y: next.y == YR ? FromR : next.y == YEntry ? FromV : FromCommon,
          z: next.z == ZR ? FromR : next.z == ZV ? FromV
             : next.z == ZEntry ? FromOther : FromCommon,
          fraction: next.x == XFraction,
          keeps: next.keeps,
          shift: shift[6] ? '1 : shift[5:0],
          common_x: next.x == XSecond ? record.second : 32'd1,
          common_y: next.factor,
          common_z: next.z == ZFirst ? record.first : next.addend
      };
      alignment_q <= tokens_q[LapResult-1].returns ? '1
          : &routine_q.alignment ? '0 : routine_q.alignment;
      segment_q <= !(instructions_q[LapAnswered-1].index inside {IndexDistance, IndexTile});

      if (saves_q[LapResult]) leaving.second = results[0];
      records[LapClamped] = leaving;
      records[LapLoaded] = returns ? leaving : record_t'(fed_b);
      records_line_q <= records;
      saves_q <= {saves_q[LapResult-1:LapLookedUp], next.saves};

      instruction_row_q <= first_row_q +
          (tokens_q[Fetches].returns ? RowBits'(laps_q[Fetches]) + 1'b1 : '0);
      laps_q <= {laps_q[LapResult-1:LapLoaded], returns ? laps_q[LapResult] + 1'b1 : 5'd0};
      tiles_q <= {tiles_q[LapResult-1:LapLoaded], returns ? tiles_q[LapResult] : tile_q};
      instructions_q <= {instructions_q[LapAnswered-1:LapLoaded], instruction};
      routine_q <= routine;
    end
  end

  npu_math_feeder #(
      .MathLanes(MathLanes)
  ) u_feeder (
      .clk_i,
      .rst_ni,
      .active_i(routine_o),
      .command_i,
      .routine_i(routine_q),
      .issued_i,
      .room_o,
      .token_i(read_token_i),
      .a_i,
      .b_i,
      .valid_o(fed_valid),
      .token_o(fed_token),
      .a_o(fed_a),
      .b_o(fed_b),
      .take_i(takes)
  );

  npu_math_joiner #(
      .Columns  (Columns),
      .MathLanes(MathLanes)
  ) u_joiner (
      .clk_i,
      .rst_ni,
      .active_i(rescales_q),
      .command_i,
      .token_i(sum_token_i),
      .sums_i,
      .scales_i,
      .token_o(joined_token),
      .sums_o(joined)
  );

  for (genvar l = 0; l < MathLanes; l++) begin : g_lane
    npu_math_lane #(
        .DspBits(DspBits),
        .RowBits(RowBits)
    ) u_lane (
        .clk_i,
        .active_i(active_q),
        .routine_i(routine_o),
        .alignment_i(alignment_q),
        .a_i(fed_a[l]),
        .b_i(fed_b[l*MathBits+:MathBits]),
        .index_i('{instructions_q[LapLoaded].index, records_line_q[LapLoaded].first[7:0],
                   tiles_q[LapLoaded]}),
        .first_row_i(first_row_q),
        .row_o(rows_o[l]),
        .entries_i(weights_i[l][16*OperandBits-1:0]),
        .segment_i(segment_q),
        .operand_i(operand_q),
        .sum_i(joined[l]),
        .rounding_i(rounding_q),
        .clamp_i(clamp_q),
        .product_o(products[l]),
        .result_o(results[l]),
        .clamped_o(clamped[l])
    );
  end

  npu_math_total #(
      .MathLanes(MathLanes)
  ) u_total (
      .clk_i,
      .rst_ni,
      .active_i(totals_q),
      .maximizes_i(command_i.pools),
      .routine_i(routine_q),
      .fire_i(tokens_q[LapProduct].fire && !tokens_q[LapProduct].returns),
      .emit_i(tokens_q[LapProduct].emit),
      .products_i(products),
      .value_o(total),
      .exponent_o(exponent)
  );
endmodule
