// SPDX-License-Identifier: MIT
// The top of a Zynq-7000's bitstream for open tools. It drives no pins. nextpnr ties the
// processor's other inputs to 0, which makes every access secure, and of ID 0.
module npu_zynq7000;
  wire clk, irq;
  wire [3:0] clocks, resets_n;
  wire gp_arvalid, gp_arready, gp_rvalid, gp_rready, gp_rlast, gp_awvalid, gp_awready;
  wire gp_wvalid, gp_wready, gp_wlast, gp_bvalid, gp_bready;
  wire [1:0] gp_arsize, gp_arburst, gp_rresp, gp_awsize, gp_awburst, gp_bresp;
  wire [3:0] gp_arlen, gp_wstrb;
  wire [11:0] gp_arid, gp_rid, gp_awid, gp_bid;
  wire [31:0] gp_araddr, gp_rdata, gp_awaddr, gp_wdata;
  wire hp_arvalid, hp_arready, hp_rvalid, hp_rready, hp_rlast, hp_awvalid, hp_awready;
  wire hp_wvalid, hp_wready, hp_wlast, hp_bvalid, hp_bready;
  wire [1:0] hp_arsize, hp_arburst, hp_rresp, hp_awsize, hp_awburst, hp_bresp;
  wire [3:0] hp_arlen, hp_arcache, hp_awlen, hp_awcache;
  wire [7:0] hp_wstrb;
  wire [31:0] hp_araddr, hp_awaddr;
  wire [63:0] hp_rdata, hp_wdata;

  BUFG u_clock (
      .I(clocks[0]),
      .O(clk)
  );

  PS7 u_processor (
      .FCLKCLK(clocks),
      .FCLKRESETN(resets_n),
      .IRQF2P({18'd0, irq, 1'b0}),
      .MAXIGP0ACLK(clk),
      .MAXIGP0ARVALID(gp_arvalid),
      .MAXIGP0ARREADY(gp_arready),
      .MAXIGP0ARADDR(gp_araddr),
      .MAXIGP0ARID(gp_arid),
      .MAXIGP0ARLEN(gp_arlen),
      .MAXIGP0ARSIZE(gp_arsize),
      .MAXIGP0ARBURST(gp_arburst),
      .MAXIGP0RVALID(gp_rvalid),
      .MAXIGP0RREADY(gp_rready),
      .MAXIGP0RDATA(gp_rdata),
      .MAXIGP0RID(gp_rid),
      .MAXIGP0RRESP(gp_rresp),
      .MAXIGP0RLAST(gp_rlast),
      .MAXIGP0AWVALID(gp_awvalid),
      .MAXIGP0AWREADY(gp_awready),
      .MAXIGP0AWADDR(gp_awaddr),
      .MAXIGP0AWID(gp_awid),
      .MAXIGP0AWSIZE(gp_awsize),
      .MAXIGP0AWBURST(gp_awburst),
      .MAXIGP0WVALID(gp_wvalid),
      .MAXIGP0WREADY(gp_wready),
      .MAXIGP0WDATA(gp_wdata),
      .MAXIGP0WSTRB(gp_wstrb),
      .MAXIGP0WLAST(gp_wlast),
      .MAXIGP0BVALID(gp_bvalid),
      .MAXIGP0BREADY(gp_bready),
      .MAXIGP0BID(gp_bid),
      .MAXIGP0BRESP(gp_bresp),
      .SAXIHP0ACLK(clk),
      .SAXIHP0ARVALID(hp_arvalid),
      .SAXIHP0ARREADY(hp_arready),
      .SAXIHP0ARADDR(hp_araddr),
      .SAXIHP0ARLEN(hp_arlen),
      .SAXIHP0ARSIZE(hp_arsize),
      .SAXIHP0ARBURST(hp_arburst),
      .SAXIHP0ARCACHE(hp_arcache),
      .SAXIHP0RVALID(hp_rvalid),
      .SAXIHP0RREADY(hp_rready),
      .SAXIHP0RDATA(hp_rdata),
      .SAXIHP0RRESP(hp_rresp),
      .SAXIHP0RLAST(hp_rlast),
      .SAXIHP0AWVALID(hp_awvalid),
      .SAXIHP0AWREADY(hp_awready),
      .SAXIHP0AWADDR(hp_awaddr),
      .SAXIHP0AWLEN(hp_awlen),
      .SAXIHP0AWSIZE(hp_awsize),
      .SAXIHP0AWBURST(hp_awburst),
      .SAXIHP0AWCACHE(hp_awcache),
      .SAXIHP0WVALID(hp_wvalid),
      .SAXIHP0WREADY(hp_wready),
      .SAXIHP0WDATA(hp_wdata),
      .SAXIHP0WSTRB(hp_wstrb),
      .SAXIHP0WLAST(hp_wlast),
      .SAXIHP0BVALID(hp_bvalid),
      .SAXIHP0BREADY(hp_bready),
      .SAXIHP0BRESP(hp_bresp)
  );

  npu_zynq7000_glue u_glue (
      .clk_i(clk),
      .rst_ni(resets_n[0]),
      .irq_o(irq),
      .*
  );
endmodule
