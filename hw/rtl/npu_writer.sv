// SPDX-License-Identifier: MIT
// Places each output vector in activation memory. A wide one goes a quarter at a time, so that
// every write is COLUMNS bytes after the last within a pixel. The math unit's writes are shorter.
module npu_writer
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Columns   = 16,
    parameter int MathLanes = 8
) (
    input logic          clk_i,
    input logic          rst_ni,
    input logic          start_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input compute_t      command_i,
    input pace_t         pace_i,
    input vector_token_t token_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input logic [Columns-1:0][7:0]  results_i,
    input logic [Columns-1:0][31:0] sums_i,  // held for four cycles
    /* verilator lint_off UNUSEDSIGNAL */
    input logic [8*RecordBytes-1:0] math_data_i,
    /* verilator lint_on UNUSEDSIGNAL */

    // The shuffler has placed its own vectors.
    input logic                 shuffled_valid_i,
    input chip_address_t        shuffled_address_i,
    input logic [  Columns-1:0] shuffled_mask_i,
    input logic [8*Columns-1:0] shuffled_data_i,
    input logic                 shuffled_end_i,

    output logic                 valid_o,
    output chip_address_t        address_o,
    output logic [  Columns-1:0] mask_o,
    output logic [8*Columns-1:0] data_o,
    output logic                 end_o
);
  localparam int ColumnBits = $clog2(Columns);
  localparam int FewestBits = MathLanes != 0 ? $clog2(MathLanes) : ColumnBits;  // of a write
  localparam int MathBytes = Columns < RecordBytes ? Columns : RecordBytes;

  // The writes that a pixel has left, less one. It is negative past the last channel.
  typedef logic signed [18-FewestBits:0] writes_t;

  chip_address_t tile_q, row_q, column_q, address_q;
  writes_t tile_writes_left_q, writes_left_q;
  logic [6:0] tile_writes_q;
  logic [11:0] tile_bytes_q;
  logic [ColumnBits:0] write_bytes_q;
  logic [Columns-1:0] full_mask_q, last_mask_q;
  logic [1:0] quarter_q;
  /* verilator lint_off UNUSEDSIGNAL */
  vector_token_t held_q, completed_q, completed;  // a wide vector, and that in its last quarter
  /* verilator lint_on UNUSEDSIGNAL */
  logic holding_q, opens, writes;

  assign opens = token_i.emit && command_i.wide;
  assign writes = token_i.emit || holding_q;
  assign completed = holding_q ? completed_q : opens ? '0 : token_i;

  always_ff @(posedge clk_i) begin
    if (!holding_q) held_q <= token_i;
    completed_q <= quarter_q == 2'd2 ? held_q : '0;
    holding_q <= rst_ni && (holding_q ? quarter_q != 2'd3 : opens);
    quarter_q <= rst_ni && (holding_q || opens) ? quarter_q + 1'b1 : '0;
    valid_o <= rst_ni && (writes || shuffled_valid_i);
    end_o <= rst_ni && (completed.ends_command || shuffled_end_i);

    if (shuffled_valid_i) begin
      {address_o, mask_o, data_o} <= {shuffled_address_i, shuffled_mask_i, shuffled_data_i};
    end else if (writes) begin
      address_o <= address_q;
      mask_o <= writes_left_q < 0 ? '0 : writes_left_q == 0 ? last_mask_q : full_mask_q;
      if (command_i.wide) begin
        for (int i = 0; i < Columns / 4; i++) begin
          data_o[32*i+:32] <= sums_i[ColumnBits'(32'(quarter_q)*(Columns/4)+i)];
        end
      end else begin
        for (int c = 0; c < Columns; c++) data_o[8*c+:8] <= results_i[c];
        if (MathLanes != 0 && command_i.result != ResultOutputLanes) begin
          data_o[8*MathBytes-1:0] <= math_data_i[8*MathBytes-1:0];
        end
      end
    end

    if (start_i) begin
      automatic logic [15:0] channels_last = command_i.channels_last >> command_i.joins;
      automatic logic [6:0] tile_writes = (7'(command_i.vectors_last) + 1'b1) << pace_i.bits;
      automatic logic [18:0] last_byte = 19'(command_i.channels_last);
      automatic logic [2:0] bits = 3'(ColumnBits);
      automatic logic [ColumnBits-1:0] last_lane;

      if (command_i.wide && command_i.splits) begin
        last_byte   = {command_i.channels_last | 16'(Columns - 1), 3'b111};
        tile_writes = tile_writes << 1;
      end else if (command_i.wide) begin
        last_byte = 19'({command_i.channels_last, 2'b11});
      end else if (command_i.result == ResultRecords) begin
        {last_byte, bits} = {19'(RecordBytes - 1), 3'($clog2(RecordBytes))};
      end else if (command_i.result == ResultHalves) begin
        {last_byte, bits} = {19'({channels_last, 1'b1}), 3'(FewestBits + 1)};
      end else if (command_i.result == ResultBytes) begin
        {last_byte, bits} = {19'(channels_last), 3'(FewestBits)};
      end
      last_lane = ~({ColumnBits{1'b1}} << bits);
      {tile_q, row_q, column_q, address_q} <= {4{command_i.out_address}};
      {tile_writes_left_q, writes_left_q} <= {2{writes_t'(last_byte >> bits)}};
      full_mask_q <= {Columns{1'b1}} >> ~last_lane;
      last_mask_q <= {Columns{1'b1}} >> ~(last_lane & last_byte[ColumnBits-1:0]);
      write_bytes_q <= (ColumnBits + 1)'(1) << bits;
      tile_writes_q <= tile_writes;
      tile_bytes_q <= 12'(tile_writes) << bits;
    end else if (completed.ends_tile) begin
      {tile_q, row_q, column_q, address_q} <= {4{tile_q + chip_address_t'(tile_bytes_q)}};
      {tile_writes_left_q, writes_left_q} <= {2{tile_writes_left_q - writes_t'(tile_writes_q)}};
    end else if (completed.ends_row) begin
      {row_q, column_q, address_q} <= {3{row_q + (command_i.out_row_step << command_i.paired)}};
      writes_left_q <= tile_writes_left_q;
    end else if (completed.emit && completed.ends_column) begin
      {column_q, address_q} <= {2{column_q + command_i.out_column_step}};
      writes_left_q <= tile_writes_left_q;
    end else if (completed.emit && completed.ends_pixel) begin
      address_q <= column_q + command_i.out_row_step;
      writes_left_q <= tile_writes_left_q;
    end else if (writes) begin
      address_q <= address_q + chip_address_t'(write_bytes_q);
      writes_left_q <= writes_left_q - 1'b1;
    end
  end
endmodule
