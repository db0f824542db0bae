// SPDX-License-Identifier: MIT
// The beats that one AXI port has brought. They come singly, and may leave as many at a time as
// there are banks.
module npu_read_buffer #(
    parameter int Width = 8,
    parameter int Depth = 16,
    parameter int Banks = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic             push_i,
    input  logic [Width-1:0] data_i,
    output logic             full_o,

    output logic [$clog2(Depth):0]       count_o,
    output logic [Banks-1:0][Width-1:0]  data_o,   // the oldest first
    input  logic [$clog2(Banks):0]       pops_i
);
  typedef logic [$clog2(Depth)-1:0] index_t;
  typedef logic [$clog2(Depth):0] count_t;
  typedef logic [$clog2(Depth/Banks)-1:0] row_t;

  index_t write_q, read_q;
  logic [Width-1:0] oldest[Banks];

  assign full_o = count_o[$clog2(Depth)];

  for (genvar b = 0; b < Banks; b++) begin : g_bank
    (* ram_style = "distributed" *) logic [Width-1:0] memory[Depth/Banks];

    assign oldest[b] = memory[row_t'((32'(read_q)+Banks-1-b)/Banks)];
    assign data_o[b] = oldest[(32'(read_q)+b)%Banks];

    always_ff @(posedge clk_i) begin
      if (push_i && 32'(write_q) % Banks == b) memory[row_t'(32'(write_q)/Banks)] <= data_i;
    end
  end

  always_ff @(posedge clk_i) begin
    write_q <= rst_ni ? write_q + index_t'(push_i) : '0;
    // The pops come late in the cycle, so they only choose among sums.
    for (int n = 0; n <= Banks; n++) begin
      if (32'(pops_i) == n) begin
        read_q  <= read_q + index_t'(n);
        count_o <= count_o + (push_i ? count_t'(1 - n) : count_t'(-n));
      end
    end
    if (!rst_ni) {read_q, count_o} <= '0;
  end
endmodule
