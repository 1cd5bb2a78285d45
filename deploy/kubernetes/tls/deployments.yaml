# The kubelet does not verify the certificate, and the HTTP port never asks for a client's. So these
# probes also work with --client-ca.
- {op: add, path: /spec/template/spec/containers/0/readinessProbe/httpGet/scheme, value: HTTPS}
- {op: add, path: /spec/template/spec/containers/0/livenessProbe/httpGet/scheme, value: HTTPS}
# A scraper that follows the annotations must be told to trust ca.crt for the name onset-speech.
- {op: add, path: /spec/template/metadata/annotations/prometheus.io~1scheme, value: https}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: ONSET_TLS_CERT, value: /etc/onset/tls/tls.crt}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: ONSET_TLS_KEY, value: /etc/onset/tls/tls.key}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: tls, mountPath: /etc/onset/tls, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: tls, secret: {secretName: onset-tls}}
