// Gives each test a cluster of its own. Run the tests with: kubefake run -- npm test

import assert from "node:assert/strict";
import { once } from "node:events";
import https from "node:https";
import { json } from "node:stream/consumers";
import { KubeConfig } from "@kubernetes/client-node";

/**
 * Posts to kubefake's control API, and gives the answer.
 * @param {KubeConfig} config
 * @param {string} path
 * @param {object} body
 * @returns {Promise<any>}
 */
export async function control(config, path, body) {
  const options = { method: "POST" };
  await config.applyToHTTPSOptions(options);
  const request = https.request(`${config.getCurrentCluster()?.server}/kubefake/v1/${path}`, options);
  const [response] = await once(request.end(JSON.stringify(body)), "response");
  const answer = await json(response);
  assert.ok(response.statusCode < 300, JSON.stringify(answer));
  return answer;
}

export async function newCluster() {
  assert.ok(process.env.KUBECONFIG, "KUBECONFIG must name a kubefake server");
  const [server, cluster] = [new KubeConfig(), new KubeConfig()];
  server.loadFromFile(process.env.KUBECONFIG);
  cluster.loadFromString((await control(server, "clusters", {})).kubeconfig);
  return cluster;
}
