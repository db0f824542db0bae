// SPDX-License-Identifier: MIT
// Assembles unaligned bytes from the two neighbouring pieces of the banks' words that hold them.
// They are rotated by fours before the port's register, and by the rest after it.
module npu_read_port
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int WordBytes = 16,
    parameter int Bytes = 16
) (
    input  logic                                        clk_i,
    input  logic                                        valid_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  read_t                                       read_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic [ActivationBanks-1:0][8*WordBytes-1:0] banks_i,  // three cycles after the request
    output logic [8*Bytes-1:0]                          data_o  // ReadLatency cycles after it
);
  localparam int ByteBits = $clog2(Bytes);
  localparam int WordPieces = WordBytes / Bytes;
  localparam int Pairs = ActivationBanks * WordPieces / 2;
  localparam int PieceBits = $clog2(2 * Pairs);

  typedef logic [8*Bytes-1:0] piece_t;

  logic [2:0] valid_q;
  logic [PieceBits+ByteBits-1:0] address0_q, address1_q;
  logic [PieceBits-2:0] even_pair_q, odd_pair_q;
  logic [ByteBits-1:0] rotate0_q, rotate1_q, rotate2_q;
  logic [1:0] rest_q;
  logic [Bytes-1:0] from_odd_q;
  piece_t merged_q;
  piece_t [2*Pairs-1:0] pieces;

  assign pieces = banks_i;

  function automatic piece_t rotated(piece_t bytes, logic [ByteBits-1:0] places);
    for (int i = 0; i < ByteBits; i++) if (places[i]) bytes = piece_t'({2{bytes}} >> (8 << i));
    return bytes;
  endfunction

  assign data_o = rotated(merged_q, ByteBits'(rest_q));

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[1:0], valid_i};
    {address1_q, address0_q} <= {address0_q, read_i.address[PieceBits+ByteBits-1:0]};
    rotate0_q <= ByteBits'(read_i.address) - ByteBits'(read_i.phase);
    {rotate2_q, rotate1_q} <= {rotate1_q, rotate0_q};

    if (valid_q[2]) begin
      automatic piece_t even = pieces[{even_pair_q, 1'b0}], odd = pieces[{odd_pair_q, 1'b1}];
      automatic piece_t merged;
      for (int i = 0; i < Bytes; i++) merged[8*i+:8] = from_odd_q[i] ? odd[8*i+:8] : even[8*i+:8];
      merged_q <= rotated(merged, rotate2_q >> 2 << 2);
      rest_q   <= rotate2_q[1:0];
    end
    if (valid_q[1]) begin
      automatic logic [PieceBits-1:0] first = address1_q[ByteBits+:PieceBits];
      even_pair_q <= first[PieceBits-1:1] + (PieceBits - 1)'(first[0]);
      odd_pair_q  <= first[PieceBits-1:1];
      from_odd_q  <= ({Bytes{1'b1}} << address1_q[ByteBits-1:0]) ^ {Bytes{!first[0]}};
    end
  end
endmodule
