// SPDX-License-Identifier: MIT
// One channel from accumulator to byte: multiply, round, add the zero point, clamp, look up.
//
// TFLite rounds the product at bit 31 (ties up), then shifts it (ties away from zero). That equals
// adding 2^30 with the product's sign, and then rounding once, ties up, at the final position.
module npu_rescale
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int DspBits = 25,
    parameter bit LutCorner = 0,  // for a chip that is short of DSPs
    parameter ram_e TableRam = RamDistributed,
    parameter int TableBytes = 8
) (
    input logic                     clk_i,
    input output_setup_t            setup_i,
    input logic [RescaleStages-1:0] emit_i,  // by stage

    input  logic signed [31:0] sum_i,
    input  scale_t             scale_i,
    output logic        [ 7:0] result_o,

    input logic                                         table_write_i,
    input logic [$clog2(TableSlots*256/TableBytes)-1:0] table_row_i,
    input logic [                     8*TableBytes-1:0] table_data_i
);
  localparam int ByteBits = $clog2(TableBytes);
  localparam int Cut = DspBits - 1;  // the sum's bits that go to a DSP's wider input
  localparam int Corner = 31 - Cut;

  // Four products that each fit a DSP. The corner is the sum's highest bits times the multiplier's
  // lowest.
  /* verilator lint_off UNUSEDSIGNAL */
  logic [Cut+16:0] low_low_q;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [Cut+13:0] low_high_q;
  logic signed [31:0] high_high_q, high_q;
  logic signed [2*Corner:0] corner_q;
  logic [1:0] nudge_q;
  logic [Cut+13:0] low_q;
  logic signed [2*Corner+1:0] nudged_q;
  logic signed [42:0] product_q;  // from bit MinShift - 1 up
  logic [5:0] shift1_q, shift2_q, shift3_q;
  logic [16:0] coarse_q;
  logic [2:0] fine_shift_q;
  logic negative_q, overflow_q;
  logic signed [10:0] doubled_q;
  logic signed [10:0] offset_q;
  logic saturates_q, too_low_q, too_high_q;
  logic [7:0] clamped_q, entry;

  function automatic logic signed [2*Corner:0] corner(logic signed [Corner:0] high,
                                                      logic [Corner-1:0] low);
    logic signed [2*Corner:0] sum = '0;
    if (!LutCorner) return high * $signed({1'b0, low});
    for (int i = 0; i < Corner; i++) begin
      sum += (2 * Corner + 1)'(high) << i & {(2 * Corner + 1) {low[i]}};
    end
    return sum;
  endfunction

  function automatic logic [7:0] clamped();
    logic low = too_low_q || offset_q < 0;
    logic high = !low && (too_high_q || offset_q[9:8] != '0);
    logic [7:0] value = offset_q[7:0];
    if (low || (!high && value < setup_i.min)) value = setup_i.min;
    else if (high || value > setup_i.max) value = setup_i.max;
    return value ^ {setup_i.is_signed, 7'b0};
  endfunction

  // The tables fill little of an UltraRAM, but a chip that has those is short only of LUTs.
  if (TableRam == RamUltra) begin : g_ultra
    logic [8*TableBytes-1:0] row;

    npu_ram #(
        .Cells(1),
        .CellBits(8 * TableBytes),
        .Rows(TableSlots * 256 / TableBytes),
        .Style("ultra")
    ) u_tables (
        .clk_i,
        .write_i(table_write_i),
        .write_row_i(table_row_i),
        .write_data_i(table_data_i),
        .read_i(emit_i[ClampStage]),
        .read_row_i({setup_i.table_slot, (8 - ByteBits)'(clamped() >> ByteBits)}),
        .read_data_o(row)
    );
    assign entry = row[8*clamped_q[ByteBits-1:0]+:8];
  end else if (TableRam == RamBlock) begin : g_block
    (* no_rw_check, ram_style = "block" *) logic [7:0] tables[TableSlots*256];

    always_ff @(posedge clk_i) begin
      if (emit_i[ClampStage]) entry <= tables[{setup_i.table_slot, clamped()}];
      if (table_write_i) begin
        for (int i = 0; i < TableBytes; i++) begin
          tables[{table_row_i, ByteBits'(i)}] <= table_data_i[8*i+:8];
        end
      end
    end
  end else begin : g_distributed
    (* ram_style = "distributed" *) logic [TableBytes-1:0][7:0] tables[TableSlots*256/TableBytes];

    always_ff @(posedge clk_i) if (table_write_i) tables[table_row_i] <= table_data_i;
    assign entry = tables[{setup_i.table_slot, clamped_q[7:ByteBits]}][clamped_q[ByteBits-1:0]];
  end

  always_ff @(posedge clk_i) begin
    if (emit_i[0]) begin
      automatic logic twice = !setup_i.round_once && scale_i.shift > 6'(31 - MinShift);
      low_low_q <= sum_i[Cut-1:0] * scale_i.multiplier[16:0];
      low_high_q <= sum_i[Cut-1:0] * scale_i.multiplier[30:17];
      high_high_q <= $signed(sum_i[31:Cut]) * $signed({1'b0, scale_i.multiplier[30:Corner]});
      corner_q <= corner(sum_i[31:Cut], scale_i.multiplier[Corner-1:0]);
      nudge_q <= {twice && sum_i < 0, twice};
      shift1_q <= scale_i.shift;
    end
    if (emit_i[1]) begin
      low_q <= low_high_q + (Cut + 14)'(low_low_q[Cut+16:17]);
      high_q <= high_high_q;
      nudged_q <= (2 * Corner + 2)'(corner_q) +
                  (2 * Corner + 2)'($signed({nudge_q, (Corner - 1)'(0)}));
      shift2_q <= shift1_q;
    end
    if (emit_i[2]) begin
      automatic logic [46:0] product =  // from bit 17 up
          47'($signed({high_q, 14'b0})) + (47'(nudged_q) << (Cut - 17)) + 47'(low_q);
      product_q <= 43'(product >> (MinShift - 1 - 17));
      shift3_q  <= shift2_q;
    end
    // Shift by bytes and then by bits, keeping only what can survive saturation.
    if (emit_i[3]) begin
      automatic logic [25:0] differs = product_q[42:17] ^ {26{product_q[42]}};
      automatic logic overflow = (differs & {26{1'b1}} << {shift3_q[5:3], 3'b0}) != '0;
      coarse_q <= 17'(product_q >>> {shift3_q[5:3], 3'b0});
      {negative_q, overflow_q, fine_shift_q} <= {product_q[42], overflow, shift3_q[2:0]};
    end
    if (emit_i[4]) begin
      automatic logic [6:0] differs = coarse_q[16:10] ^ {7{negative_q}};
      doubled_q <= {negative_q, 10'(coarse_q >> fine_shift_q)};
      saturates_q <= overflow_q || (differs & 7'h7f << fine_shift_q) != '0;
    end
    if (emit_i[OffsetStage]) begin
      offset_q <= 11'((12'(doubled_q) + $signed(12'({setup_i.zero_point, 1'b1}))) >>> 1);
      {too_low_q, too_high_q} <= {saturates_q && doubled_q < 0, saturates_q && doubled_q >= 0};
    end
    if (emit_i[ClampStage]) clamped_q <= clamped();
  end

  always_ff @(posedge clk_i) if (emit_i[7]) result_o <= setup_i.use_table ? entry : clamped_q;
endmodule
