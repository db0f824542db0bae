// SPDX-License-Identifier: MIT
// The read channels with two ports, against any slaves that return no more beats than were asked for.
`include "rules.svh"

module npu_read_ports_proof
  import npu_spec_pkg::*;
  import npu_pkg::*;
  import npu_formal_pkg::*;
#(
    parameter int BusBytes = 16
) (
    input logic                         clk_i,
    input logic                         rst_ni,
    input logic                         running_i,
    input logic                         load_yields_i,
    input logic   [3:0]                 burst_valid_i,
    input burst_t [3:0]                 bursts_i,
    input logic   [1:0]                 arready_i,
    input logic   [1:0]                 rvalid_i,
    input logic   [1:0][8*BusBytes-1:0] rdata_i,
    input logic   [1:0]                 rerror_i,
    input logic   [5:0]                 beat_ready_i
);
  `FIRST_CYCLE

  logic [1:0] arvalid_o, rready_o;
  logic [3:0] burst_ready_o, taken;
  logic [1:0][PhysicalBits-1:0] araddr_o;
  logic [1:0][7:0] arlen_o;
  burst_t burst_i[4];

  for (genvar i = 0; i < 4; i++) begin : g_requester
    assign burst_i[i] = bursts_i[i];
  end
  assign taken = burst_valid_i & burst_ready_o;

  npu_axi_read #(
      .BusBytes(BusBytes),
      .Ports(2)
  ) dut (
      .*,
      .idle_o(),
      .error_o(),
      .beat_valid_o(),
      .beat_chip_o(),
      .beat_mask_o(),
      .beat_data_o(),
      .beat_ends_command_o(),
      .beat_is_signed_o(),
      .beat_halves_o(),
      .beat_zero_point_o(),
      .beats_taken_o()
  );

  for (genvar p = 0; p < 2; p++) begin : g_port
    logic new_burst;
    logic [9:0] coming_q;  // beats of the bursts that this port has shown

    npu_address_rules #(
        .BusBytes(BusBytes)
    ) u_rules (
        .clk_i,
        .rst_ni,
        .running_i,
        .taken_i(taken != '0 && dut.free_port == 1'(p)),
        .burst_i(bursts_i[{taken[3] || taken[2], taken[3] || taken[1]}]),
        .valid_i(arvalid_o[p]),
        .ready_i(arready_i[p]),
        .address_i(araddr_o[p]),
        .length_i(arlen_o[p]),
        .new_o(new_burst)
    );

    always_ff @(posedge clk_i) begin
      coming_q <= coming_q + (new_burst ? 10'(arlen_o[p]) + 1'b1 : '0) - 10'(rvalid_i[p]);
      if (!rst_ni) coming_q <= '0;
    end

    `ASSUME(!rvalid_i[p] || coming_q != '0)

    `RULE(NeverWaits, coming_q == '0 || rready_o[p])

    `LEMMA(Recorded, new_burst == (dut.record_q && dut.port_q == 1'(p)))
    `LEMMA(Owed, coming_q <= 128 && 10'(dut.g_two.owed_q[p]) == coming_q + 10'(dut.counts[p]))
    `LEMMA(Fits, dut.g_two.owed_q[p] <= (new_burst ? 112 : 128))
  end
endmodule
