// SPDX-License-Identifier: MIT
// The engine between a Zynq-7000's AXI3 ports: GP0 reaches the registers, and HP0 reaches DRAM.
module npu_zynq7000_glue #(
    parameter Engine = "pynq-z2"  // one with a single 64-bit port
) (
    input  logic clk_i,
    input  logic rst_ni,  // asynchronous
    output logic irq_o,

    input  logic        gp_arvalid,
    output logic        gp_arready,
    input  logic [31:0] gp_araddr,
    input  logic [11:0] gp_arid,
    input  logic [ 3:0] gp_arlen,
    input  logic [ 1:0] gp_arsize,
    input  logic [ 1:0] gp_arburst,
    output logic        gp_rvalid,
    input  logic        gp_rready,
    output logic [31:0] gp_rdata,
    output logic [11:0] gp_rid,
    output logic [ 1:0] gp_rresp,
    output logic        gp_rlast,
    input  logic        gp_awvalid,
    output logic        gp_awready,
    input  logic [31:0] gp_awaddr,
    input  logic [11:0] gp_awid,
    input  logic [ 1:0] gp_awsize,
    input  logic [ 1:0] gp_awburst,
    input  logic        gp_wvalid,
    output logic        gp_wready,
    input  logic [31:0] gp_wdata,
    input  logic [ 3:0] gp_wstrb,
    input  logic        gp_wlast,
    output logic        gp_bvalid,
    input  logic        gp_bready,
    output logic [11:0] gp_bid,
    output logic [ 1:0] gp_bresp,

    output logic        hp_arvalid,
    input  logic        hp_arready,
    output logic [31:0] hp_araddr,
    output logic [ 3:0] hp_arlen,
    output logic [ 1:0] hp_arsize,
    output logic [ 1:0] hp_arburst,
    output logic [ 3:0] hp_arcache,
    input  logic        hp_rvalid,
    output logic        hp_rready,
    input  logic [63:0] hp_rdata,
    input  logic [ 1:0] hp_rresp,
    input  logic        hp_rlast,
    output logic        hp_awvalid,
    input  logic        hp_awready,
    output logic [31:0] hp_awaddr,
    output logic [ 3:0] hp_awlen,
    output logic [ 1:0] hp_awsize,
    output logic [ 1:0] hp_awburst,
    output logic [ 3:0] hp_awcache,
    output logic        hp_wvalid,
    input  logic        hp_wready,
    output logic [63:0] hp_wdata,
    output logic [ 7:0] hp_wstrb,
    output logic        hp_wlast,
    input  logic        hp_bvalid,
    output logic        hp_bready,
    input  logic [ 1:0] hp_bresp
);
  localparam logic [1:0] BurstFixed = 2'b00;

  // The clock may be stopped while the processor pulses its reset, so configuration starts one too.
  logic [1:0] released_q = '0;
  logic [5:0] age_q = '0;
  logic awake;

  assign awake = age_q[5];
  always_ff @(posedge clk_i) begin
    released_q <= {released_q[0], rst_ni};
    age_q <= released_q[1] ? age_q + 6'(!awake) : '0;
  end

  // Each beat of a burst becomes one AXI4-Lite access. The registers repeat all through GP0's
  // window, so no address goes unanswered. Only caches make wrapping bursts, and none comes here.
  function automatic logic [2:0] step_of(logic [1:0] burst, logic [1:0] size);
    return burst == BurstFixed ? 3'd0 : 3'd1 << size;
  endfunction

  logic reading_q, read_offered_q, read_taken;
  logic [11:0] read_address_q;
  logic [3:0] reads_left_q;
  logic [2:0] read_step_q;

  assign gp_arready = awake && !reading_q;
  assign gp_rlast = reads_left_q == '0;

  always_ff @(posedge clk_i) begin
    if (read_taken) read_offered_q <= 1'b0;
    if (gp_arvalid && gp_arready) begin
      {reading_q, read_offered_q} <= 2'b11;
      {gp_rid, read_address_q, reads_left_q} <= {gp_arid, gp_araddr[11:0], gp_arlen};
      read_step_q <= step_of(gp_arburst, gp_arsize);
    end else if (gp_rvalid && gp_rready) begin
      {reading_q, read_offered_q} <= {2{!gp_rlast}};
      read_address_q <= read_address_q + 12'(read_step_q);
      reads_left_q <= reads_left_q - 4'd1;
    end
    if (!awake) {reading_q, read_offered_q} <= '0;
  end

  logic writing_q, write_offered_q, wants_data_q, last_write_q, write_taken, data_taken, written;
  logic [11:0] write_address_q;
  logic [2:0] write_step_q;
  logic [1:0] response;

  assign gp_awready = awake && !writing_q;
  assign gp_wready = wants_data_q && data_taken;

  always_ff @(posedge clk_i) begin
    if (write_taken) write_offered_q <= 1'b0;
    if (gp_wvalid && gp_wready) {wants_data_q, last_write_q} <= {1'b0, gp_wlast};
    if (gp_bvalid && gp_bready) {writing_q, gp_bvalid} <= '0;
    if (gp_awvalid && gp_awready) begin
      {writing_q, write_offered_q, wants_data_q} <= '1;
      {gp_bid, write_address_q, gp_bresp} <= {gp_awid, gp_awaddr[11:0], 2'b00};
      write_step_q <= step_of(gp_awburst, gp_awsize);
    end else if (written) begin
      {gp_bvalid, write_offered_q, wants_data_q} <= last_write_q ? 3'b100 : 3'b011;
      write_address_q <= write_address_q + 12'(write_step_q);
      gp_bresp <= gp_bresp | response;
    end
    if (!awake) {writing_q, write_offered_q, wants_data_q, gp_bvalid} <= '0;
  end

  // The engine's bursts are legal AXI3, and DRAM lies in the first 4 GiB.
  /* verilator lint_off UNUSEDSIGNAL */
  logic [39:0] araddr, awaddr, unused_window;
  logic [7:0] arlen, awlen;
  logic [2:0] arsize, awsize, arprot, awprot;
  /* verilator lint_on UNUSEDSIGNAL */

  assign unused_window = {gp_araddr[31:12], gp_awaddr[31:12]};
  assign {hp_araddr, hp_arlen, hp_arsize} = {araddr[31:0], arlen[3:0], arsize[1:0]};
  assign {hp_awaddr, hp_awlen, hp_awsize} = {awaddr[31:0], awlen[3:0], awsize[1:0]};

  npu_top #(
      .Engine(Engine)
  ) u_npu (
      .clk_i,
      .rst_ni(awake),
      .irq_o,
      .s_axil_arvalid(read_offered_q),
      .s_axil_arready(read_taken),
      .s_axil_araddr({read_address_q[11:2], 2'b00}),
      .s_axil_rvalid(gp_rvalid),
      .s_axil_rready(gp_rready),
      .s_axil_rdata(gp_rdata),
      .s_axil_rresp(gp_rresp),
      .s_axil_awvalid(write_offered_q),
      .s_axil_awready(write_taken),
      .s_axil_awaddr({write_address_q[11:2], 2'b00}),
      .s_axil_wvalid(gp_wvalid && wants_data_q),
      .s_axil_wready(data_taken),
      .s_axil_wdata(gp_wdata),
      .s_axil_wstrb(gp_wstrb),
      .s_axil_bvalid(written),
      .s_axil_bready(1'b1),
      .s_axil_bresp(response),
      .m_axi_arprot(arprot),
      .m_axi_awprot(awprot),
      .m_axi_arvalid(hp_arvalid),
      .m_axi_arready(hp_arready),
      .m_axi_araddr(araddr),
      .m_axi_arlen(arlen),
      .m_axi_arsize(arsize),
      .m_axi_arburst(hp_arburst),
      .m_axi_arcache(hp_arcache),
      .m_axi_rvalid(hp_rvalid),
      .m_axi_rready(hp_rready),
      .m_axi_rdata(hp_rdata),
      .m_axi_rresp(hp_rresp),
      .m_axi_rlast(hp_rlast),
      .m_axi_awvalid(hp_awvalid),
      .m_axi_awready(hp_awready),
      .m_axi_awaddr(awaddr),
      .m_axi_awlen(awlen),
      .m_axi_awsize(awsize),
      .m_axi_awburst(hp_awburst),
      .m_axi_awcache(hp_awcache),
      .m_axi_wvalid(hp_wvalid),
      .m_axi_wready(hp_wready),
      .m_axi_wdata(hp_wdata),
      .m_axi_wstrb(hp_wstrb),
      .m_axi_wlast(hp_wlast),
      .m_axi_bvalid(hp_bvalid),
      .m_axi_bready(hp_bready),
      .m_axi_bresp(hp_bresp)
  );
endmodule
