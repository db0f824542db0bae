// SPDX-License-Identifier: MIT
// A first-word-fall-through queue whose read is registered, so that it maps to any RAM.
module npu_fifo #(
    parameter int Width = 8,
    parameter int Depth = 16  // a power of two; the output register holds one more
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             push_i,
    input  logic [Width-1:0] data_i,
    output logic             full_o,
    output logic             valid_o,
    output logic [Width-1:0] data_o,
    input  logic             pop_i
);
  localparam int Bits = $clog2(Depth);

  (* no_rw_check *) logic [Width-1:0] memory[Depth];
  logic [Bits:0] write_q, read_q;
  logic any_q, refill;

  assign refill = any_q && (!valid_o || pop_i);

  always_ff @(posedge clk_i) begin
    if (push_i) memory[write_q[Bits-1:0]] <= data_i;
    if (refill) data_o <= memory[read_q[Bits-1:0]];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {write_q, read_q, any_q, full_o, valid_o} <= '0;
    end else begin
      if (push_i) write_q <= write_q + 1'b1;
      if (refill) read_q <= read_q + 1'b1;
      if (push_i != refill) begin
        automatic logic [Bits-1:0] level = Bits'(write_q - read_q);
        any_q  <= push_i || level != Bits'(1);
        full_o <= push_i && &level;
      end
      valid_o <= refill || (valid_o && !pop_i);
    end
  end

`ifndef SYNTHESIS
  NpuFifoNoOverflow :
  assert property (@(posedge clk_i) disable iff (!rst_ni) !(push_i && full_o));
`endif
endmodule
