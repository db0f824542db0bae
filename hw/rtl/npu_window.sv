// SPDX-License-Identifier: MIT
// The activations that the array's columns multiply.
//
// In a convolution a lane's activation goes to every column. In a depthwise layer the same
// registers form a window: lane 3j + r holds row r of the input column that came j steps ago, with
// a channel in each column. With two passes, the windows of the upper and lower rows alternate.
//
// A second pixel shares its multipliers with the first, which is kept ready to be joined with it.
module npu_window
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Columns = 16,
    parameter int Pixels  = 1
) (
    input logic                     clk_i,
    input logic                     flush_i,
    input logic                     broadcast_i,
    input logic [WindowColumns-1:0] shift_i,  // the window's columns in use
    input logic                     two_passes_i,

    input  logic [Lanes-1:0][Pixels*OperandBits-1:0]       lanes_i,
    input  logic [WindowRows-1:0][Columns*OperandBits-1:0] rows_i,
    output logic [Lanes-1:0][Columns*OperandBits-1:0]      activations_o,
    output operand_t [Lanes-1:0]                           lower_pixel_o
);
  localparam int Taps = WindowRows * WindowColumns;

  typedef logic [Columns*OperandBits-1:0] vector_t;

  // By doubling, which simulates in fewer steps than one long replication.
  function automatic vector_t repeated(operand_t operand);
    logic [2*OperandBits-1:0] two = {2{operand}};
    logic [4*OperandBits-1:0] four = {2{two}};
    return {(Columns / 4) {four}};
  endfunction

  for (genvar l = 0; l < Lanes; l++) begin : g_lane
    vector_t activations;
    operand_t upper, lower, lower_q;

    assign lower = operand_t'(lanes_i[l] >> OperandBits);
    assign upper = borrowed(operand_t'(lanes_i[l]), lower[OperandBits-1]);
    assign activations_o[l] = activations;
    assign lower_pixel_o[l] = Pixels > 1 ? lower_q : '0;

    always_ff @(posedge clk_i) lower_q <= broadcast_i ? lower : '0;

    if (l < Taps) begin : g_tap
      vector_t tap_q, earlier;

      if (l < WindowRows) begin : g_newest
        assign earlier = rows_i[l];
      end else begin : g_older
        vector_t other_pass_q;

        assign earlier = two_passes_i ? other_pass_q : g_lane[l-WindowRows].activations;

        always_ff @(posedge clk_i) begin
          if (flush_i) other_pass_q <= '0;
          else if (shift_i[l/WindowRows]) other_pass_q <= g_lane[l-WindowRows].activations;
        end
      end

      always_ff @(posedge clk_i) begin
        if (flush_i) tap_q <= '0;
        else if (broadcast_i) tap_q <= repeated(upper);
        else if (shift_i[l/WindowRows]) tap_q <= earlier;
      end
      assign activations = tap_q;
    end else begin : g_plain
      operand_t lane_q;

      always_ff @(posedge clk_i) lane_q <= broadcast_i ? upper : '0;
      assign activations = {Columns{lane_q}};
    end
  end
endmodule
